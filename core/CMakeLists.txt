# Dependencies point one way: ops -> runs, analysis -> formats -> io.
add_subdirectory(io)
add_subdirectory(formats)
add_subdirectory(torch)
add_subdirectory(analysis)
add_subdirectory(runs)
add_subdirectory(ops)
