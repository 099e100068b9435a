set(CMAKE_AUTOMOC ON)
cairn_layer(cairn_model PUBLIC cairn_engine Qt6::Core PRECOMPILE <QAbstractItemModel> <QObject> <QRectF> <QVariant>)
target_compile_definitions(cairn_model PUBLIC QT_NO_KEYWORDS)
