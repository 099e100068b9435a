cairn_layer(cairn_analysis PUBLIC cairn_formats PRIVATE hwy::hwy)
add_dependencies(cairn_analysis cairn_torch)
