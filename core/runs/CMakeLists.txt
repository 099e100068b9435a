cairn_layer(cairn_runs PUBLIC cairn_formats PRIVATE yaml-cpp::yaml-cpp)
