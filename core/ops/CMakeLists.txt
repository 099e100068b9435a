cairn_layer(cairn_ops PUBLIC cairn_runs cairn_analysis PRIVATE nlohmann_json::nlohmann_json)
