# The command line as one file that needs nothing of the system, for sending to a host and for the wheel. It is linked
# from the objects of the usual program, so it costs no second compilation.
set(archives)
foreach(name yaml-cpp archive nettle bz2 lzma zstd sqlite3 deflate utf8proc z)
  find_library(STATIC_${name} lib${name}.a NO_DEFAULT_PATH PATHS "${CAIRN_STATIC_LIBRARIES}" /usr/lib/x86_64-linux-gnu REQUIRED)
  list(APPEND archives "${STATIC_${name}}")
endforeach()

set(layers cairn_cli cairn_hosts cairn_engine cairn_ops cairn_analysis cairn_frameworks cairn_runs cairn_formats
  cairn_document cairn_base)
add_executable(cairn-static ../cli/main.cpp fmt.cpp highway.cpp)
target_include_directories(cairn-static SYSTEM PRIVATE $<TARGET_PROPERTY:fmt::fmt,INTERFACE_INCLUDE_DIRECTORIES>)
foreach(layer ${layers})
  target_link_libraries(cairn-static PRIVATE $<TARGET_FILE:${layer}>)
endforeach()
add_dependencies(cairn-static ${layers})
# Before glibc 2.34, the C++ library finds the functions of threads only by weak references.
target_link_libraries(cairn-static PRIVATE cairn_settings ${archives} dl
  -Wl,--whole-archive pthread -Wl,--no-whole-archive)
target_link_options(cairn-static PRIVATE -static -s LINKER:--gc-sections)
set_target_properties(cairn-static PROPERTIES SKIP_BUILD_RPATH ON INSTALL_RPATH "" INSTALL_RPATH_USE_LINK_PATH OFF
  POSITION_INDEPENDENT_CODE OFF RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/lib/cairn")
install(TARGETS cairn-static RUNTIME DESTINATION lib/cairn)
