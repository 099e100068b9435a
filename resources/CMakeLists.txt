file(MAKE_DIRECTORY "${PROJECT_BINARY_DIR}/share/cairn")
file(CREATE_LINK "${CMAKE_CURRENT_SOURCE_DIR}/samples" "${PROJECT_BINARY_DIR}/share/cairn/samples" SYMBOLIC)
install(DIRECTORY samples DESTINATION share/cairn)
