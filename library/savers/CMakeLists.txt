cairn_layer(cairn_savers PUBLIC cairn_ops PRIVATE nlohmann_json::nlohmann_json)
target_include_directories(cairn_savers PUBLIC "${PROJECT_SOURCE_DIR}/library/include")
