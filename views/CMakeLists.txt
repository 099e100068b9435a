set(CMAKE_AUTOMOC ON)
cairn_layer(cairn_views PUBLIC cairn_model Qt6::Widgets)
