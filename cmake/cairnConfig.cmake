# Defines cairn::cairn, which brings LibTorch with it. That must be the LibTorch that Cairn was built with.
if(NOT TARGET cairn::cairn)
  include(CMakeFindDependencyMacro)
  find_dependency(Torch)
  include("${CMAKE_CURRENT_LIST_DIR}/cairnTargets.cmake")
  set_property(TARGET cairn::cairn APPEND PROPERTY INTERFACE_LINK_LIBRARIES torch)
endif()
