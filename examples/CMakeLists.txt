# A project of its own: cmake -S examples -B build/example -DCMAKE_PREFIX_PATH=<where Cairn is installed>
cmake_minimum_required(VERSION 3.22)
project(cairn_example LANGUAGES C CXX)

find_package(cairn REQUIRED)
add_executable(train train.cpp)
target_compile_features(train PRIVATE cxx_std_20)
target_link_libraries(train PRIVATE cairn::cairn)
