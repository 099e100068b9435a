set(CMAKE_AUTOMOC ON)
# The code under test is optimized in its own libraries, and the tests themselves compile twice as fast without.
target_compile_options(cairn_settings INTERFACE $<$<BOOL:$<TARGET_PROPERTY:CAIRN_UNOPTIMIZED>>:-O0>)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/tests")

file(GLOB support_sources CONFIGURE_DEPENDS support/*.cpp support/*.h)
add_library(test_support STATIC ${support_sources})
target_link_libraries(test_support PUBLIC cairn_ops Qt6::Test)
target_compile_definitions(test_support PRIVATE
  CAIRN_SOURCE_DIR="${PROJECT_SOURCE_DIR}" CAIRN_BINARY_DIR="${PROJECT_BINARY_DIR}")
foreach(call pread open opendir pwrite fsync renameat2 mkdir rmdir unlink symlink utimensat)
  target_link_options(test_support INTERFACE "LINKER:--wrap=${call}")
endforeach()
target_link_options(test_support INTERFACE "LINKER:--undefined=__wrap_pread")

# One QtTest program for each file below the folder, with the label given.
# LeakSanitizer crashes on the thread-local storage of a LibTorch that was loaded late, unless it leaves that alone.
function(cairn_tests label folder)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${folder}/tst_*.cpp)
  add_custom_target(${label}_tests)
  foreach(source ${sources})
    get_filename_component(name ${source} NAME_WE)
    add_executable(${name} ${source})
    target_link_libraries(${name} PRIVATE test_support ${ARGN})
    set_target_properties(${name} PROPERTIES CAIRN_UNOPTIMIZED ON)
    if(label STREQUAL "library")
      # LibTorch has names that Qt would take for its keywords.
      target_compile_definitions(${name} PRIVATE QT_NO_KEYWORDS)
    elseif(first)
      target_precompile_headers(${name} REUSE_FROM ${first})
    else()
      cairn_precompile(${name} <QJsonArray> <QJsonObject> <QTest>)
      set(first ${name})
    endif()
    add_dependencies(${name} cairn)
    add_dependencies(${label}_tests ${name})
    string(REPLACE "tst_" "" test ${name})
    add_test(NAME ${test} COMMAND ${name})
    set_tests_properties(${test} PROPERTIES LABELS ${label} TIMEOUT 1200
      ENVIRONMENT "QT_QPA_PLATFORM=offscreen;XDG_CACHE_HOME=${PROJECT_BINARY_DIR}/test-cache;ASAN_OPTIONS=intercept_tls_get_addr=0;LSAN_OPTIONS=suppressions=${CMAKE_CURRENT_SOURCE_DIR}/lsan-suppressions.txt:print_suppressions=0")
  endforeach()
endfunction()

add_library(json_engine STATIC core/engine/json_engine.cpp core/engine/json_engine.h)
target_link_libraries(json_engine PUBLIC cairn_hosts)

cairn_tests(core core hwy::hwy)
target_link_libraries(tst_engine PRIVATE json_engine)
cairn_tests(savers library/savers cairn_savers)
cairn_tests(cli cli cairn_savers)
# It mostly waits for retries and time-outs, so it starts first.
set_tests_properties(remote PROPERTIES COST 1000)
cairn_tests(library library/torch cairn::cairn)
add_executable(example_train "${PROJECT_SOURCE_DIR}/examples/train.cpp")
target_link_libraries(example_train PRIVATE cairn_settings cairn::cairn)
set_target_properties(example_train PROPERTIES CAIRN_UNOPTIMIZED ON)
add_dependencies(tst_example example_train)
if(NOT CAIRN_SANITIZE)
  add_test(NAME installed_tree COMMAND "${CMAKE_CURRENT_SOURCE_DIR}/installed/tree.sh" "${CMAKE_COMMAND}"
    "${PROJECT_BINARY_DIR}" "-DCMAKE_PREFIX_PATH=${CMAKE_PREFIX_PATH}" "-DCMAKE_C_COMPILER=${CMAKE_C_COMPILER}"
    "-DCMAKE_CXX_COMPILER=${CMAKE_CXX_COMPILER}" "-DCMAKE_CXX_COMPILER_LAUNCHER=${CMAKE_CXX_COMPILER_LAUNCHER}"
    "-DCMAKE_EXE_LINKER_FLAGS=${CMAKE_EXE_LINKER_FLAGS}" "-G${CMAKE_GENERATOR}")
endif()
if(CAIRN_WINDOW)
  cairn_tests(window window cairn_views json_engine)
  foreach(source screenshots/screenshots.cpp bench/timed_window.cpp)
    get_filename_component(name ${source} NAME_WE)
    add_executable(${name} EXCLUDE_FROM_ALL ${source})
    target_link_libraries(${name} PRIVATE test_support cairn_views json_engine)
    set_target_properties(${name} PROPERTIES CAIRN_UNOPTIMIZED ON)
  endforeach()
  add_executable(empty_window EXCLUDE_FROM_ALL bench/empty_window.cpp)
  target_link_libraries(empty_window PRIVATE cairn_settings Qt6::Widgets)
endif()
