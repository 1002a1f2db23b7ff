// CUDA and TensorRT are opened when an engine is, so a machine that lacks one gets an error, and builds need only
// headers.
#pragma once

#include <dlfcn.h>

#include "trtbuild/error.hpp"

namespace trtbuild {

// It stays loaded, as neither can be unloaded safely.
class SharedLibrary {
public:
    SharedLibrary(const std::string& name, Error::Kind kind, const char* fix)
        : name_(name), handle_(dlopen(name.c_str(), RTLD_NOW)) {
        if (!handle_) throw Error(kind, name + " cannot be loaded", dlerror(), fix);
    }

    bool has(const std::string& symbol) const { return dlsym(handle_, symbol.c_str()) != nullptr; }

    template <class Function>
    Function* function(const std::string& symbol) const {
        if (void* found = dlsym(handle_, symbol.c_str())) return reinterpret_cast<Function*>(found);
        throw Error(Error::kUnavailable, name_ + " has no function " + symbol,
                    "it is older than the headers that this program was compiled with",
                    "compile the runtime on this machine: build-engine runtime");
    }

private:
    std::string name_;
    void* handle_;
};

}  // namespace trtbuild
