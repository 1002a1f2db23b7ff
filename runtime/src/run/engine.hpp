#pragma once

#include <list>
#include <mutex>

#include "gpu/cuda.hpp"
#include "gpu/tensorrt.hpp"
#include "run/model.hpp"
#include "trtbuild/runtime.hpp"
#include "verify/findings.hpp"

namespace trtbuild {

struct Engine::State {
    State(const Findings& found, const Gpu& gpu, const Options& options);
    ~State();

    // On a further copy of the engine, where TensorRT needs one.
    std::unique_ptr<Execution> execution(std::size_t profile, Stream stream);

    const Gpu gpu;
    const bool maps;  // the GPU reads and writes host memory directly
    Model model;
    Verification verification;

private:
    void addCopy(const Window& plan);

    std::string path_, digest_;
    bool isVersionCompatible_;
    std::mutex lock_;
    std::list<std::unique_ptr<Network>> copies_;

public:
    const int dlaCore;  // -1 for none
};

}  // namespace trtbuild
