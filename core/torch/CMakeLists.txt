add_library(cairn_torch MODULE tensor_maths.cpp api.h)
target_link_libraries(cairn_torch PRIVATE cairn_settings torch_cpu)
target_include_directories(cairn_torch SYSTEM PRIVATE ${TORCH_INCLUDE_DIRS})
install(TARGETS cairn_torch LIBRARY DESTINATION lib/cairn)
