cmake_minimum_required(VERSION 3.10...3.28)
project(detect LANGUAGES CXX)

find_package(trtbuild REQUIRED) # with -DCMAKE_PREFIX_PATH=the folder that `build-engine runtime` wrote

add_executable(detect detect.cpp)
target_link_libraries(detect PRIVATE trtbuild::runtime)
