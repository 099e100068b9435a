set(CMAKE_AUTOMOC ON)
cairn_layer(cairn_views PUBLIC cairn_model Qt6::Widgets PRIVATE Qt6::Svg
  PRECOMPILE <QAction> <QBoxLayout> <QComboBox> <QLabel> <QMouseEvent> <QPainter> <QPushButton> <QTreeView>)
file(GLOB icons CONFIGURE_DEPENDS "${PROJECT_SOURCE_DIR}/resources/icons/*.svg")
qt_add_resources(cairn_views icons PREFIX / BASE "${PROJECT_SOURCE_DIR}/resources"
  FILES "${PROJECT_SOURCE_DIR}/resources/icon.svg" ${icons})
