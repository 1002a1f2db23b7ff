cmake_minimum_required(VERSION 3.10...3.28) # 3.10 is what JetPack 4 ships

# With no build type CMake passes no -O at all.
if(CMAKE_SOURCE_DIR STREQUAL CMAKE_CURRENT_SOURCE_DIR AND NOT CMAKE_BUILD_TYPE AND NOT CMAKE_CONFIGURATION_TYPES)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "The build type" FORCE)
endif()

project(trtbuild LANGUAGES CXX)

option(TRTBUILD_VERIFY_ONLY "Build only the verifier, which needs no CUDA and no TensorRT" OFF)
option(TRTBUILD_WERROR "Stop at a compiler's warning" OFF)

set(CMAKE_CXX_STANDARD 14)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
add_compile_options(-Wall -Wextra $<$<BOOL:${TRTBUILD_WERROR}>:-Werror>)

find_package(OpenSSL 1.1.1 QUIET)
if(NOT TARGET OpenSSL::Crypto)
  message(FATAL_ERROR "OpenSSL 1.1.1 or later was not found: install libssl-dev, or set OPENSSL_ROOT_DIR")
endif()
find_path(JSON_INCLUDE_DIR nlohmann/json.hpp)
if(NOT JSON_INCLUDE_DIR)
  message(FATAL_ERROR "nlohmann/json.hpp was not found: install nlohmann-json3-dev, or set JSON_INCLUDE_DIR")
endif()

file(GLOB_RECURSE verify_sources src/base/*.cpp src/formats/*.cpp src/verify/*.cpp)
add_library(trtbuild_verify STATIC ${verify_sources})
target_include_directories(trtbuild_verify
  PUBLIC $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include> $<INSTALL_INTERFACE:include>
  PRIVATE src
)
target_include_directories(trtbuild_verify SYSTEM PRIVATE ${JSON_INCLUDE_DIR})
target_compile_features(trtbuild_verify PUBLIC cxx_std_14)
target_link_libraries(trtbuild_verify PRIVATE OpenSSL::Crypto)
set(libraries verify)

add_executable(trtbuild-verify tools/verify_main.cpp tools/verify_command.cpp)
target_include_directories(trtbuild-verify PRIVATE src)
target_link_libraries(trtbuild-verify PRIVATE trtbuild_verify)

if(NOT TRTBUILD_VERIFY_ONLY)
  # Only their headers are needed. The libraries are opened when an engine is.
  find_path(TENSORRT_INCLUDE_DIR NvInferRuntime.h HINTS ${TENSORRT_ROOT} ENV TENSORRT_ROOT PATH_SUFFIXES include)
  find_path(CUDA_INCLUDE_DIR cuda_runtime_api.h
    HINTS ${CUDAToolkit_ROOT} ENV CUDA_HOME PATHS /usr/local/cuda PATH_SUFFIXES include
  )
  if(NOT TENSORRT_INCLUDE_DIR OR NOT CUDA_INCLUDE_DIR)
    message(FATAL_ERROR "The headers of TensorRT or CUDA were not found: set TENSORRT_ROOT and CUDAToolkit_ROOT to "
      "the folders that hold include/, or build only the verifier with -DTRTBUILD_VERIFY_ONLY=ON")
  endif()
  find_package(Threads REQUIRED)

  file(GLOB_RECURSE runtime_sources src/gpu/*.cpp src/run/*.cpp)
  add_library(trtbuild_runtime STATIC ${runtime_sources})
  target_include_directories(trtbuild_runtime PRIVATE src)
  target_include_directories(trtbuild_runtime SYSTEM PRIVATE ${TENSORRT_INCLUDE_DIR} ${CUDA_INCLUDE_DIR})
  target_link_libraries(trtbuild_runtime PUBLIC trtbuild_verify PRIVATE Threads::Threads ${CMAKE_DL_LIBS})
  list(APPEND libraries runtime)
endif()

foreach(name ${libraries})
  add_library(trtbuild::${name} ALIAS trtbuild_${name})
  set_target_properties(trtbuild_${name} PROPERTIES EXPORT_NAME ${name})
  install(TARGETS trtbuild_${name} EXPORT trtbuild-targets ARCHIVE DESTINATION lib)
endforeach()
install(TARGETS trtbuild-verify RUNTIME DESTINATION bin)
install(DIRECTORY include/ DESTINATION include)
install(DIRECTORY example DESTINATION share/trtbuild)
install(EXPORT trtbuild-targets NAMESPACE trtbuild:: DESTINATION lib/cmake/trtbuild)
install(FILES cmake/trtbuild-config.cmake DESTINATION lib/cmake/trtbuild)
