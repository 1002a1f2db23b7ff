// TensorRT's headers, for this folder alone.
#pragma once

// TensorRT 8.5 deprecates the only calls that 8.2 has.
#pragma GCC diagnostic ignored "-Wdeprecated-declarations"
#include <NvInferRuntime.h>

#include <atomic>

#include "gpu/tensorrt.hpp"

#define TRTBUILD_TENSORRT (NV_TENSORRT_MAJOR * 100 + NV_TENSORRT_MINOR)
#if TRTBUILD_TENSORRT < 802
#error "build-engine's runtime needs TensorRT 8.2 or later"
#endif

namespace trtbuild {

namespace nv = nvinfer1;

// As a number of nv::DataType; or -1 if the engine has no such tensor, or has it in a format that is not dense.
int denseTypeOf(const nv::ICudaEngine& engine, const char* tensor);

// Where a profile takes one context at a time, `taken` is true for as long as the result lives.
std::unique_ptr<Execution> makeExecution(const nv::ICudaEngine& engine, std::unique_ptr<nv::IExecutionContext> context,
                                         int profile, const Strings& tensors, std::atomic<bool>& taken);

}  // namespace trtbuild
