cmake_minimum_required(VERSION 3.22)
project(cairn VERSION 0.1.0 DESCRIPTION "A browser for machine-learning checkpoints" LANGUAGES C CXX)

option(CAIRN_WINDOW "Build the window" ON)
option(CAIRN_TESTS "Build the tests" ON)
option(CAIRN_FUZZ "Build the libFuzzer targets (needs Clang)" OFF)
option(CAIRN_WARNINGS_AS_ERRORS "Fail the build on any warning" OFF)
set(CAIRN_STATIC_LIBRARIES "" CACHE PATH "The folder with libyaml-cpp.a, which turns the static program on")
set(CAIRN_SANITIZE "" CACHE STRING "Sanitizers for -fsanitize, such as address,undefined")

# What desktops know the window by.
set(CAIRN_ID io.github.cairn_checkpoints.Cairn)

include(cmake/Settings.cmake)
include(cmake/Dependencies.cmake)

# The target `autogen` runs moc alone, which is all that clang-tidy needs built.
set(CMAKE_GLOBAL_AUTOGEN_TARGET ON)
set(CMAKE_AUTOGEN_ORIGIN_DEPENDS OFF)

add_subdirectory(core)
add_subdirectory(library)
if(CAIRN_WINDOW)
  add_subdirectory(model)
  add_subdirectory(views)
endif()
add_subdirectory(app)
add_subdirectory(resources)
if(CAIRN_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
add_subdirectory(tests/fuzz EXCLUDE_FROM_ALL)
