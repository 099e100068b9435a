if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "The kind of build" FORCE)
endif()
set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_CXX_FLAGS_RELEASE "-O2 -DNDEBUG")

# The build tree is laid out like an installed one, so the programs find their files the same way in both.
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/bin")
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/lib/cairn")
set(CMAKE_INSTALL_RPATH_USE_LINK_PATH ON)

add_library(cairn_settings INTERFACE)
target_include_directories(cairn_settings INTERFACE "${PROJECT_SOURCE_DIR}")
target_compile_options(cairn_settings INTERFACE
  -Wall -Wextra -Wpedantic -Wshadow -Wconversion -Wno-sign-conversion -Wno-missing-field-initializers
  $<$<BOOL:${CAIRN_WARNINGS_AS_ERRORS}>:-Werror>)
# GCC 12 reports these inside the standard library's own string and optional code.
if(CMAKE_CXX_COMPILER_ID STREQUAL "GNU")
  target_compile_options(cairn_settings INTERFACE -Wno-restrict -Wno-maybe-uninitialized)
endif()
# When it optimizes, it also takes the move of a long string for a copy into the buffer of a short one.
if(CMAKE_CXX_COMPILER_ID STREQUAL "GNU" AND CMAKE_CXX_COMPILER_VERSION VERSION_LESS 13)
  target_compile_options(cairn_settings INTERFACE -Wno-array-bounds)
endif()
# From 13 on, it takes a span that a temporary `Value` hands out for a reference into that handle.
if(CMAKE_CXX_COMPILER_ID STREQUAL "GNU" AND CMAKE_CXX_COMPILER_VERSION VERSION_GREATER_EQUAL 13)
  target_compile_options(cairn_settings INTERFACE -Wno-dangling-reference)
endif()
target_link_options(cairn_settings INTERFACE "LINKER:--as-needed")

if(CAIRN_SANITIZE)
  target_compile_options(cairn_settings INTERFACE
    -fsanitize=${CAIRN_SANITIZE} -fno-sanitize-recover=all -fno-omit-frame-pointer -O1 -g1 -D_GLIBCXX_ASSERTIONS)
  target_link_options(cairn_settings INTERFACE -fsanitize=${CAIRN_SANITIZE})
endif()
if(CAIRN_FUZZ)
  target_compile_options(cairn_settings INTERFACE -fsanitize=fuzzer-no-link)
endif()

# Parsing these is most of the time that a small file takes to compile.
set(CAIRN_COMMON_HEADERS <algorithm> <array> <atomic> <chrono> <cmath> <functional> <map> <memory> <memory_resource>
  <mutex> <optional> <set> <span> <stop_token> <string> <unordered_map> <variant> <vector>)
function(cairn_precompile target)
  target_precompile_headers(${target} PRIVATE ${CAIRN_COMMON_HEADERS} ${ARGN})
endfunction()

# A static library of every source file below its folders, or else below the current one. It may use only what it names.
function(cairn_layer name)
  cmake_parse_arguments(LAYER "" "" "FOLDERS;PUBLIC;PRIVATE;PRECOMPILE" ${ARGN})
  if(NOT LAYER_FOLDERS)
    set(LAYER_FOLDERS "${CMAKE_CURRENT_SOURCE_DIR}")
  endif()
  set(sources)
  foreach(folder ${LAYER_FOLDERS})
    file(GLOB_RECURSE found CONFIGURE_DEPENDS ${folder}/*.cpp ${folder}/*.h)
    list(APPEND sources ${found})
  endforeach()
  add_library(${name} STATIC ${sources})
  target_link_libraries(${name} PUBLIC cairn_settings ${LAYER_PUBLIC} PRIVATE ${LAYER_PRIVATE})
  cairn_precompile(${name} <fmt/format.h> ${LAYER_PRECOMPILE})
endfunction()
