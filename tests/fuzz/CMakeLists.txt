add_library(fuzz_support STATIC ../support/exercise.cpp)
target_link_libraries(fuzz_support PUBLIC cairn_ops)

add_executable(fuzzer fuzzer.cpp)
target_link_libraries(fuzzer PRIVATE fuzz_support)
target_compile_definitions(fuzzer PRIVATE CAIRN_SOURCE_DIR="${PROJECT_SOURCE_DIR}")

add_executable(seeds seeds.cpp)
target_link_libraries(seeds PRIVATE fuzz_support)

# Other builds only list these sources, for the linter.
if(CAIRN_FUZZ)
  target_link_options(fuzzer PRIVATE -fsanitize=fuzzer)
  target_link_options(seeds PRIVATE -fsanitize=fuzzer-no-link)
  add_custom_target(fuzzers DEPENDS fuzzer seeds)
endif()
