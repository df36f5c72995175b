# Slicer loads every script directly in this folder as a module.
file(GLOB module_scripts CONFIGURE_DEPENDS RELATIVE "${CMAKE_CURRENT_SOURCE_DIR}" *.py)
foreach(script IN LISTS module_scripts)
  get_filename_component(module_name ${script} NAME_WE)
  slicerMacroBuildScriptedModule(NAME ${module_name} SCRIPTS ${script} WITH_GENERIC_TESTS)
  if(BUILD_TESTING)
    slicer_add_python_unittest(SCRIPT ${script})
  endif()
endforeach()

file(GLOB_RECURSE panel_scripts CONFIGURE_DEPENDS RELATIVE "${CMAKE_CURRENT_SOURCE_DIR}" ProstateCADPanels/*.py)
slicerMacroBuildScriptedModule(NAME ProstateCADPanels SCRIPTS ${panel_scripts})
