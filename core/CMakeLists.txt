# CMake would pad the search path with an empty entry, by which libraries load from the current folder.
set(CMAKE_BUILD_WITH_INSTALL_RPATH ON)

# Dependencies point one way: engine -> ops -> frameworks -> runs, analysis -> formats -> document -> containers, storage and base.
cairn_layer(cairn_base FOLDERS base storage containers PUBLIC fmt::fmt Threads::Threads
  PRIVATE ZLIB::ZLIB cairn_deflate cairn_http cairn_unicode LibArchive::LibArchive SQLite::SQLite3
    nlohmann_json::nlohmann_json ${CMAKE_DL_LIBS})
cairn_layer(cairn_document FOLDERS document PUBLIC cairn_base PRIVATE hwy::hwy nlohmann_json::nlohmann_json)
cairn_layer(cairn_formats FOLDERS formats PUBLIC cairn_document
  PRIVATE cairn_msgpack cairn_zstd hwy::hwy nlohmann_json::nlohmann_json)
add_subdirectory(hdf5)
add_dependencies(cairn_formats cairn_hdf5_worker)
cairn_layer(cairn_runs FOLDERS runs PUBLIC cairn_formats PRIVATE yaml-cpp::yaml-cpp)
cairn_layer(cairn_frameworks FOLDERS frameworks PUBLIC cairn_runs)
add_subdirectory(torch)
cairn_layer(cairn_analysis FOLDERS analysis PUBLIC cairn_formats PRIVATE hwy::hwy)
add_dependencies(cairn_analysis cairn_torch)
cairn_layer(cairn_ops FOLDERS ops PUBLIC cairn_frameworks cairn_analysis PRIVATE nlohmann_json::nlohmann_json)
cairn_layer(cairn_engine FOLDERS engine PUBLIC cairn_ops nlohmann_json::nlohmann_json)
cairn_layer(cairn_hosts FOLDERS hosts PUBLIC cairn_engine PRIVATE ZLIB::ZLIB)

# Both ends of a connection have to be the same build, since the engine's JSON follows the core's structs.
file(GLOB_RECURSE core_sources CONFIGURE_DEPENDS *.cpp *.h)
add_custom_command(OUTPUT build_id.cpp DEPENDS ${core_sources} "${PROJECT_SOURCE_DIR}/cmake/BuildId.cmake"
  COMMAND "${CMAKE_COMMAND}" "-DSOURCES=${CMAKE_CURRENT_SOURCE_DIR}" "-DVERSION=${PROJECT_VERSION}"
    -P "${PROJECT_SOURCE_DIR}/cmake/BuildId.cmake")
target_sources(cairn_engine PRIVATE "${CMAKE_CURRENT_BINARY_DIR}/build_id.cpp")
