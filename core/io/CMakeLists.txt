cairn_layer(cairn_io PUBLIC fmt::fmt Threads::Threads
  PRIVATE ZLIB::ZLIB cairn_deflate LibArchive::LibArchive SQLite::SQLite3 nlohmann_json::nlohmann_json ${CMAKE_DL_LIBS})
