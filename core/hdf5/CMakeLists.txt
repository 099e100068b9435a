add_library(cairn_hdf5 MODULE dataset.cpp driver.cpp walk.cpp api.h dataset.h driver.h handle.h listing.h)
target_link_libraries(cairn_hdf5 PRIVATE cairn_libhdf5)

add_executable(cairn_hdf5_worker worker.cpp)
target_link_libraries(cairn_hdf5_worker PRIVATE ${CMAKE_DL_LIBS})
set_target_properties(cairn_hdf5_worker PROPERTIES OUTPUT_NAME hdf5-worker
  RUNTIME_OUTPUT_DIRECTORY "${CMAKE_LIBRARY_OUTPUT_DIRECTORY}")
add_dependencies(cairn_hdf5_worker cairn_hdf5)

foreach(target cairn_hdf5 cairn_hdf5_worker)
  target_link_libraries(${target} PRIVATE cairn_msgpack)
  target_include_directories(${target} PRIVATE "${PROJECT_SOURCE_DIR}")
  # A sanitizer cannot run under the worker's limits on memory and files.
  if(NOT CAIRN_SANITIZE AND NOT CAIRN_FUZZ)
    target_link_libraries(${target} PRIVATE cairn_settings)
  endif()
endforeach()
install(TARGETS cairn_hdf5 cairn_hdf5_worker LIBRARY DESTINATION lib/cairn RUNTIME DESTINATION lib/cairn)
