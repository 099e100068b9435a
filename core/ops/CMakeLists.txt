cairn_layer(cairn_ops PUBLIC cairn_runs cairn_analysis)
