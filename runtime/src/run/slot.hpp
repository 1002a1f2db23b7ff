// The buffers of one run, from its upload to its results, and the CUDA graphs that use them.
#pragma once

#include "run/batch.hpp"

namespace trtbuild {

class Slot {
public:
    // The addresses of all tensors, and the engine's work on them.
    struct Route {
        std::vector<void*> addresses;
        Graph graph;
        bool isRecorded;  // or found impossible to record
    };

    Slot(const Engine::State& engine, const Profile& profile, bool resultsOnGpu);

    // Lays out the outputs, and drops the graphs of the shapes before.
    void setOutputs(const std::vector<Shape>& shapes, std::size_t newEpoch);
    // `state` has the addresses that follow the outputs'. Each of its two turns thus gets a route of its own.
    Route& upload(const Batch& batch, const std::vector<void*>& state, Stream stream);
    // Gives the results what the run that was just queued told of its unsized outputs.
    void takeUnsized();
    void download(Stream stream) const;
    bool downloads() const { return !resultsOnGpu_ && (!maps_ || !unsized.empty()); }

    Results results;
    std::vector<Unsized> unsized;
    const Event uploaded = makeEvent(), computed = makeEvent(), done = makeEvent();
    std::size_t epoch = 0;

private:
    Route* findRoute(const Batch& batch, bool inPlace);
    Buffer& staging(std::size_t input);
    void copy(const Frame::State::Copy& copy, std::size_t input, std::size_t offset, bool toDevice, Stream stream);

    const bool maps_, resultsOnGpu_;
    std::vector<Buffer> inputs_, staging_;
    Buffer outputs_, host_;
    std::size_t outputBytes_ = 0;
    std::vector<void*> addresses_;
    std::vector<Route> routes_;
};

}  // namespace trtbuild
