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
