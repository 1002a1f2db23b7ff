// Made by build-engine. Registers the bundle's plugins with TensorRT when this library is opened.
// DeepStream and Triton only dlopen a library, which does not register one that exports getCreators.

#include <NvInferRuntime.h>
#include <dlfcn.h>

#include <cstdio>
#include <string>

namespace {

const char* const kFiles[] = {
#include "plugin_files.inc"
};

void load(const std::string& path) {
    void* library = dlopen(path.c_str(), RTLD_NOW);
    if (!library) {
        std::fprintf(stderr, "build-engine: cannot load a plugin: %s\n", dlerror());
        return;
    }
#if NV_TENSORRT_MAJOR * 100 + NV_TENSORRT_MINOR >= 806
    const bool has_creators = dlsym(library, "getCreators") || dlsym(library, "getPluginCreators");
    if (has_creators && !getPluginRegistry()->loadLibrary(path.c_str())) {
        std::fprintf(stderr, "build-engine: TensorRT refused %s, or has its plugins already\n", path.c_str());
    }
#endif
}

struct Loader {
    Loader() {
        Dl_info self{};
        const std::string path = dladdr(kFiles, &self) ? self.dli_fname : "";
        for (const char* file : kFiles) load(path.substr(0, path.rfind('/') + 1) + file);
    }
} loader;

}  // namespace
