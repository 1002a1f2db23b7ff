// A stand-in for TensorRT's header: a registry that prints what it is asked to load.
#pragma once
#include <cstdio>

#define NV_TENSORRT_MAJOR 10
#define NV_TENSORRT_MINOR 3

struct Registry {
    void* loadLibrary(const char* path) { return std::printf("registered %s\n", path) ? this : nullptr; }
};
inline Registry* getPluginRegistry() {
    static Registry registry;
    return &registry;
}
