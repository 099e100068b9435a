add_subdirectory(savers)
add_subdirectory(torch)
