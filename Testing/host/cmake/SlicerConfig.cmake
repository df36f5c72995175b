# Stand-in for a Slicer build tree, enough to configure and install a scripted extension:
#   cmake -S EXT -B build -DSlicer_DIR=<this folder> && cmake --install build --prefix stage
set(Slicer_USE_FILE "${CMAKE_CURRENT_LIST_DIR}/Empty.cmake")
set(Slicer_EXTENSION_GENERATE_CONFIG "${Slicer_USE_FILE}")
set(Slicer_EXTENSION_CPACK "${Slicer_USE_FILE}")
option(BUILD_TESTING "" ON)

foreach(variable EXTENSION_HOMEPAGE EXTENSION_DESCRIPTION EXTENSION_DEPENDS EXTENSION_LICENSE_FILE)
  if("${${variable}}" STREQUAL "")
    message(FATAL_ERROR "${variable} is empty")
  endif()
endforeach()

function(slicerMacroBuildScriptedModule)
  cmake_parse_arguments(M "WITH_GENERIC_TESTS" "NAME" "SCRIPTS;RESOURCES" ${ARGN})
  if(M_UNPARSED_ARGUMENTS OR NOT M_NAME)
    message(FATAL_ERROR "Bad arguments: ${ARGN}")
  endif()
  add_custom_target(Check${M_NAME})  # a repeated NAME is an error
  foreach(path IN LISTS M_SCRIPTS M_RESOURCES)
    if(NOT EXISTS "${CMAKE_CURRENT_SOURCE_DIR}/${path}")
      message(FATAL_ERROR "${M_NAME} lists a missing file: ${path}")
    endif()
    get_filename_component(folder "${path}" DIRECTORY)
    install(FILES "${path}" DESTINATION "lib/Slicer-5.12/qt-scripted-modules/${folder}")
  endforeach()
endfunction()

function(slicer_add_python_unittest)
  cmake_parse_arguments(T "" "SCRIPT;TESTNAME_PREFIX" "SLICER_ARGS" ${ARGN})
  if(NOT EXISTS "${CMAKE_CURRENT_SOURCE_DIR}/${T_SCRIPT}")
    message(FATAL_ERROR "Missing test script: ${T_SCRIPT}")
  endif()
endfunction()
