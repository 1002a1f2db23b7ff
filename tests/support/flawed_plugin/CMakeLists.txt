cmake_minimum_required(VERSION 3.18)
project(flawed LANGUAGES CXX CUDA)

add_library(flawed SHARED flawed.cu adapters/v2.cpp adapters/v3.cpp operators/attributes.cpp operators/operator.cpp)
target_include_directories(flawed PRIVATE .)
target_link_libraries(flawed PRIVATE ${CMAKE_DL_LIBS})
target_link_options(flawed PRIVATE -Wl,--version-script=${CMAKE_CURRENT_SOURCE_DIR}/adapters/exports.map)
