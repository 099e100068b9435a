cairn_layer(cairn_formats PUBLIC cairn_io PRIVATE nlohmann_json::nlohmann_json)
