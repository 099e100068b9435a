# CMake would pad the search path with an empty entry, by which libraries load from the current folder.
set(CMAKE_BUILD_WITH_INSTALL_RPATH ON)

add_subdirectory(cli)
add_subdirectory(manual)
if(CAIRN_STATIC_LIBRARIES)
  add_subdirectory(static)
endif()

if(CAIRN_WINDOW)
  add_executable(cairn-gui gui/main.cpp)
  target_link_libraries(cairn-gui PRIVATE cairn_views cairn_hosts)
  target_compile_definitions(cairn-gui PRIVATE CAIRN_VERSION="${PROJECT_VERSION}" CAIRN_ID="${CAIRN_ID}")
  install(TARGETS cairn-gui RUNTIME DESTINATION bin)
endif()
