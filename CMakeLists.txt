cmake_minimum_required(VERSION 3.28.0...3.28.0 FATAL_ERROR)

project(ProstateCAD)

# Catalog/set_address.py writes these three from the public address. Slicer's build refuses an empty home page.
set(EXTENSION_HOMEPAGE "README.md")
set(EXTENSION_ICONURL "")
set(EXTENSION_SCREENSHOTURLS "")
set(EXTENSION_CONTRIBUTORS "The ProstateCAD contributors")
set(EXTENSION_DESCRIPTION "Shows where clinically significant cancer is likely in a prostate MRI study, and helps a radiologist to report it. For research, not a medical device. The shipped detectors and calculator are for non-commercial use only. One optional training method, boosted-forest, follows a paper that calls it patent-pending.")
set(EXTENSION_DEPENDS "NA")
set(EXTENSION_LICENSE_FILE "${CMAKE_CURRENT_SOURCE_DIR}/LICENSE")

find_package(Slicer REQUIRED)
include(${Slicer_USE_FILE})

add_subdirectory(ProstateCAD)

# The library and the resources are installed beside the modules. The modules read the packages
# that they need from pyproject.toml.
file(GLOB_RECURSE library_scripts CONFIGURE_DEPENDS RELATIVE "${CMAKE_CURRENT_SOURCE_DIR}" ProstateCADLib/*.py)
file(GLOB_RECURSE library_resources CONFIGURE_DEPENDS RELATIVE "${CMAKE_CURRENT_SOURCE_DIR}" ProstateCADLib/* Resources/*)
list(FILTER library_resources EXCLUDE REGEX "^ProstateCADLib/.*\\.py$|/__pycache__/|/\\.|^Resources/Screenshots/")
slicerMacroBuildScriptedModule(
  NAME ProstateCADLib
  SCRIPTS ${library_scripts}
  RESOURCES ${library_resources} pyproject.toml
  )

include(${Slicer_EXTENSION_GENERATE_CONFIG})
include(${Slicer_EXTENSION_CPACK})
