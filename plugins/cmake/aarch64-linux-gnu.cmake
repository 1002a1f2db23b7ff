# Cross-builds for aarch64 with Debian's or Ubuntu's g++-aarch64-linux-gnu.
#
# nvcc finds the aarch64 CUDA runtime by itself where NVIDIA's cross packages are installed. Elsewhere, define
# CUDA_AARCH64_LIBRARY_DIR as the folder that holds the aarch64 libcudart_static.a.

set(CMAKE_SYSTEM_NAME Linux)
set(CMAKE_SYSTEM_PROCESSOR aarch64)
set(CMAKE_C_COMPILER aarch64-linux-gnu-gcc)
set(CMAKE_CXX_COMPILER aarch64-linux-gnu-g++)

list(APPEND CMAKE_TRY_COMPILE_PLATFORM_VARIABLES CUDA_AARCH64_LIBRARY_DIR)
if(CUDA_AARCH64_LIBRARY_DIR)
  set(CMAKE_CUDA_FLAGS_INIT "-L\"${CUDA_AARCH64_LIBRARY_DIR}\"")
endif()
