#pragma once

#include "run/feedback.hpp"
#include "run/slot.hpp"

namespace trtbuild {

struct Context::State {
    State(std::shared_ptr<Engine::State> engine, std::size_t profile, const ContextOptions& options);

    // Makes the execution and the slot suit the batch's shapes.
    void reshape(Slot& slot);
    void compute(Slot& slot, Slot::Route& route, Stream stream, bool withDownload);
    void submit(const Stream* producer);
    // Waits for all that was queued, on any stream.
    void drain() const noexcept;
    Slot& oldest() const { return *ring[collected % ring.size()]; }
    std::unique_ptr<Slot> makeSlot() const;

    const std::shared_ptr<Engine::State> engine;
    const std::size_t profile;
    const ContextOptions options;
    const OwnStream computing = makeStream();
    OwnStream uploading, downloading;
    std::unique_ptr<Execution> execution;
    Batch batch;
    Feedback feedback;

    std::vector<Shape> inputShapes, outputShapes;  // that the execution has now
    std::size_t epoch = 0;                         // counts their changes
    bool hasRun = false;                           // with these shapes
    bool replayed = false;

    std::unique_ptr<Slot> direct;  // for `enqueue`
    bool isEnqueued = false, isAwaited = true;
    std::vector<std::unique_ptr<Slot>> ring;  // for `submit`; one more than may be in flight, for the last results
    std::size_t submitted = 0, collected = 0;
};

}  // namespace trtbuild
