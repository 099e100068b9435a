cairn_layer(cairn_io PUBLIC fmt::fmt Threads::Threads PRIVATE ZLIB::ZLIB cairn_deflate ${CMAKE_DL_LIBS})
