cmake_minimum_required(VERSION 3.10...3.28) # 3.10 is what JetPack 4 ships

# With no build type CMake passes no -O at all.
if(NOT CMAKE_BUILD_TYPE AND NOT CMAKE_CONFIGURATION_TYPES)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "The build type" FORCE)
endif()

project(build_engine_plugins LANGUAGES CXX CUDA)

find_path(TENSORRT_INCLUDE_DIR NvInferRuntime.h HINTS ${TENSORRT_ROOT} ENV TENSORRT_ROOT PATH_SUFFIXES include)
if(NOT TENSORRT_INCLUDE_DIR)
  message(FATAL_ERROR "TensorRT's headers were not found: set TENSORRT_ROOT to the folder that holds include/")
endif()

add_library(build_engine_plugins SHARED
  adapters/v2.cpp # each adapter is empty under the other's TensorRT
  adapters/v3.cpp
  kernels/camera.cu
  kernels/crop_and_resize.cu
  kernels/proposal.cu
  kernels/voxelize.cu
  kernels/yolo_detect.cu
  operators/attributes.cpp
  operators/camera.cpp
  operators/catalog.cpp
  operators/crop_and_resize.cpp
  operators/operator.cpp
  operators/proposal.cpp
  operators/voxelize.cpp
  operators/yolo_detect.cpp
)
set_target_properties(build_engine_plugins PROPERTIES
  CXX_STANDARD 14
  CXX_STANDARD_REQUIRED ON
  CXX_EXTENSIONS OFF
  CXX_VISIBILITY_PRESET hidden
  CUDA_STANDARD 14
  CUDA_STANDARD_REQUIRED ON
  # Only TensorRT's entry points are exported, so no type or CUDA runtime of ours can meet another library's.
  LINK_FLAGS "-Wl,--version-script=\"${CMAKE_CURRENT_SOURCE_DIR}/adapters/exports.map\""
)
target_include_directories(build_engine_plugins PRIVATE ${CMAKE_CURRENT_SOURCE_DIR})
target_include_directories(build_engine_plugins SYSTEM PRIVATE
  ${TENSORRT_INCLUDE_DIR} ${CMAKE_CUDA_TOOLKIT_INCLUDE_DIRECTORIES}
)
# Without fused multiply-add, a score or an overlap is rounded the same way on every GPU and in every kernel.
target_compile_options(build_engine_plugins PRIVATE
  "$<$<COMPILE_LANGUAGE:CXX>:-Wall;-Wextra;-Werror>"
  "$<$<COMPILE_LANGUAGE:CUDA>:--fmad=false;-Xcompiler=-Wall,-Wextra,-Werror>"
)
if(CMAKE_CUDA_COMPILER_VERSION VERSION_GREATER_EQUAL 11.0)
  target_compile_options(build_engine_plugins PRIVATE "$<$<COMPILE_LANGUAGE:CUDA>:--Werror=all-warnings>")
endif()
target_link_libraries(build_engine_plugins PRIVATE ${CMAKE_DL_LIBS})
