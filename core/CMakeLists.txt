# Dependencies point one way: torch/train -> savers -> ops -> runs, analysis -> formats -> io.
add_subdirectory(io)
add_subdirectory(formats)
add_subdirectory(torch)
add_subdirectory(analysis)
add_subdirectory(runs)
add_subdirectory(ops)
add_subdirectory(savers)
add_subdirectory(torch/train)
