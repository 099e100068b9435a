add_subdirectory(cli)
add_subdirectory(manual)

if(CAIRN_WINDOW)
  add_executable(cairn-gui gui/main.cpp)
  target_link_libraries(cairn-gui PRIVATE cairn_views)
  target_compile_definitions(cairn-gui PRIVATE CAIRN_VERSION="${PROJECT_VERSION}" CAIRN_ID="${CAIRN_ID}")
  install(TARGETS cairn-gui RUNTIME DESTINATION bin)
endif()
