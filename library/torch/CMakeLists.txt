add_library(cairn_train SHARED tensors.cpp optimizers.cpp state.cpp savers.cpp)
add_library(cairn::cairn ALIAS cairn_train)
target_link_libraries(cairn_train PRIVATE cairn_savers PUBLIC "$<BUILD_INTERFACE:cairn_libtorch>")
target_include_directories(cairn_train PUBLIC "$<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/library/include>" "$<INSTALL_INTERFACE:include>")
target_compile_features(cairn_train PUBLIC cxx_std_17)
target_link_options(cairn_train PRIVATE "LINKER:--exclude-libs,ALL")
# Sources that built against a release keep building, but its structs may grow, so each release has its own soname.
set_target_properties(cairn_train PROPERTIES OUTPUT_NAME cairn EXPORT_NAME cairn SOVERSION ${PROJECT_VERSION_MAJOR}.${PROJECT_VERSION_MINOR}
  LIBRARY_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/lib")

include(CMakePackageConfigHelpers)
configure_file("${PROJECT_SOURCE_DIR}/cmake/cairnConfig.cmake.in" cairnConfig.cmake @ONLY)
write_basic_package_version_file(cairnConfigVersion.cmake COMPATIBILITY AnyNewerVersion)
install(TARGETS cairn_train EXPORT cairn LIBRARY DESTINATION lib COMPONENT library)
install(EXPORT cairn NAMESPACE cairn:: FILE cairnTargets.cmake DESTINATION lib/cmake/cairn COMPONENT library)
install(FILES "${CMAKE_CURRENT_BINARY_DIR}/cairnConfig.cmake" "${CMAKE_CURRENT_BINARY_DIR}/cairnConfigVersion.cmake"
  DESTINATION lib/cmake/cairn COMPONENT library)
install(DIRECTORY "${PROJECT_SOURCE_DIR}/library/include/cairn" DESTINATION include COMPONENT library)
