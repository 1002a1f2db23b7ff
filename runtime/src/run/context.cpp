#include "run/context.hpp"

namespace trtbuild {
namespace {

void mark(const Event& event, Stream stream) { require(cuda().cuEventRecord(event.get(), stream), "use the stream"); }

void follow(Stream stream, const Event& event) {
    require(cuda().cuStreamWaitEvent(stream, event.get(), 0), "use the stream");
}

}  // namespace

Context::State::State(std::shared_ptr<Engine::State> owner, std::size_t index, const ContextOptions& wanted)
    : engine(std::move(owner)),
      profile(index),
      options(wanted),
      execution(engine->execution(profile, computing.get())),
      batch(engine->model, profile),
      feedback(engine->model) {
    require(cuda().cuStreamSynchronize(computing.get()), "select the profile");
}

std::unique_ptr<Slot> Context::State::makeSlot() const {
    return std::make_unique<Slot>(*engine, engine->model.profiles[profile], options.resultsOnGpu);
}

void Context::State::drain() const noexcept {
    if (direct) cuda().cuEventSynchronize(direct->done.get());
    for (const OwnStream* stream : {&uploading, &computing, &downloading}) {
        if (*stream) cuda().cuStreamSynchronize(stream->get());
    }
}

void Context::State::reshape(Slot& slot) {
    if (batch.shapes != inputShapes) {
        drain();  // TensorRT rewrites state that queued runs still use
        inputShapes.clear();
        outputShapes.clear();
        hasRun = false;
        ++epoch;
        for (std::size_t i = 0; i < batch.shapes.size(); ++i) {
            if (!execution->setShape(i, batch.shapes[i])) throw tensorRtFailure("TensorRT refused the input shapes");
        }
        const Model& model = engine->model;
        std::size_t tensor = batch.shapes.size();
        while (outputShapes.size() < model.outputs.size()) outputShapes.push_back(execution->shape(tensor++));
        for (const Tensor& state : model.state) {
            if (execution->shape(tensor++) == state.shape) continue;
            throw usageError("for these inputs, the state '" + state.name + "' does not keep its shape", "",
                             "give the recipe's profile one size for each input");
        }
        inputShapes = batch.shapes;
    }
    if (slot.epoch != epoch) slot.setOutputs(outputShapes, epoch);
}

void Context::State::compute(Slot& slot, Slot::Route& route, Stream stream, bool withDownload) {
    const auto work = [&](Stream on) {
        bool isReady = true;
        for (Unsized& each : slot.unsized) isReady &= execution->leaveUnsized(batch.shapes.size() + each.output, each);
        if (!isReady || !execution->enqueue(route.addresses, on))
            throw tensorRtFailure("TensorRT could not run the engine");
        slot.takeUnsized();
        if (withDownload) slot.download(on);
    };
    // TensorRT forbids recording the first run of new shapes, a run on the DLA, and one whose sizes depend on the data.
    if (hasRun && !route.isRecorded && engine->dlaCore < 0 && slot.unsized.empty()) {
        route.isRecorded = true;
        require(cuda().cuStreamBeginCapture(computing.get(), CU_STREAM_CAPTURE_MODE_THREAD_LOCAL), "record a graph");
        try {
            work(computing.get());
            route.graph = endCapture(computing.get());
        } catch (const std::exception&) {  // a layer that waits for the GPU cannot be recorded, and runs as it is
            endCapture(computing.get());
        }
    }
    replayed = route.graph != nullptr;
    feedback.clearIfReset(stream);
    if (replayed) {
        require(cuda().cuGraphLaunch(route.graph.get(), stream), "run the engine");
    } else {
        work(stream);
    }
    feedback.swap();
    hasRun = true;
}

void Context::State::submit(const Stream* producer) {
    if (submitted - collected >= static_cast<std::size_t>(options.inFlight)) {
        throw usageError(std::to_string(options.inFlight) + " runs are in flight already", "",
                         "collect one when the context is full(), drop the frame, or raise inFlight");
    }
    const Current current(engine->gpu.context);
    if (!uploading) uploading = makeStream();
    if (!downloading) downloading = makeStream();
    while (ring.size() <= static_cast<std::size_t>(options.inFlight)) ring.push_back(makeSlot());
    Slot& slot = *ring[submitted % ring.size()];
    reshape(slot);
    if (producer) {
        mark(slot.uploaded, *producer);
        follow(uploading.get(), slot.uploaded);
    }
    Slot::Route& route = slot.upload(batch, feedback.addresses(), uploading.get());
    mark(slot.uploaded, uploading.get());
    follow(computing.get(), slot.uploaded);
    if (!isAwaited) follow(computing.get(), direct->done);
    compute(slot, route, computing.get(), false);
    if (slot.downloads()) {
        mark(slot.computed, computing.get());
        follow(downloading.get(), slot.computed);
        slot.download(downloading.get());
    }
    mark(slot.done, (slot.downloads() ? downloading : computing).get());
    ++submitted;
}

Context::Context(std::unique_ptr<State> state) noexcept : state_(std::move(state)) {}
Context::Context(Context&&) noexcept = default;

Context& Context::operator=(Context&& other) noexcept {
    Context(std::move(other)).state_.swap(state_);
    return *this;
}

Context::~Context() {
    if (!state_) return;
    const Current current(state_->engine->gpu.context);
    state_->drain();
    state_.reset();
}

Context::State& Context::state() const {
    if (!state_) throw usageError("this context was moved from", "", "use the one that it was moved to");
    return *state_;
}

Context::State& Context::stateFor(Frames frames) const {
    State& self = state();
    self.batch.clear();
    for (const Frame& frame : frames) {
        if (!frame.state_ || frame.state_->engine.lock() != self.engine) {
            throw usageError("a frame is not of this context's engine", "",
                             "borrow the buffer from each engine that reads it");
        }
        self.batch.add(*frame.state_);
    }
    self.batch.stack();
    return self;
}

const Results& Context::enqueue(Frames frames, Stream stream) {
    State& self = stateFor(frames);
    const Current current(self.engine->gpu.context);
    if (!self.direct) self.direct = self.makeSlot();
    Slot& slot = *self.direct;
    self.isEnqueued = false;
    self.reshape(slot);
    // Runs of one context share TensorRT's working memory, so each follows the last, whatever its stream was.
    if (!self.isAwaited) follow(stream, slot.done);
    if (pending()) follow(stream, self.ring[(self.submitted - 1) % self.ring.size()]->done);
    self.compute(slot, slot.upload(self.batch, self.feedback.addresses(), stream), stream, true);
    mark(slot.done, stream);
    self.isEnqueued = true;
    self.isAwaited = false;
    return slot.results;
}

const Results& Context::wait() {
    State& self = state();
    if (!self.isEnqueued)
        throw usageError("nothing was enqueued", "", "call enqueue first; collect is what follows submit");
    const Current current(self.engine->gpu.context);
    require(cuda().cuEventSynchronize(self.direct->done.get()), "finish the run");
    self.isAwaited = true;
    return self.direct->results;
}

const Results& Context::infer(Frames frames) {
    enqueue(frames, state().computing.get());
    return wait();
}

void Context::submit(Frames frames) { stateFor(frames).submit(nullptr); }
void Context::submit(Frames frames, Stream producer) { stateFor(frames).submit(&producer); }

const Results& Context::collect() {
    State& self = state();
    if (!pending())
        throw usageError("nothing is in flight", "", "submit first, and collect while pending() is above 0");
    const Current current(self.engine->gpu.context);
    const Slot& slot = self.oldest();
    ++self.collected;  // also if it failed, so that a loop on pending() ends
    require(cuda().cuEventSynchronize(slot.done.get()), "finish the run");
    return slot.results;
}

void Context::reset() { state().feedback.reset(); }

bool Context::ready() const {
    if (!pending()) return false;
    const Current current(state_->engine->gpu.context);
    return cuda().cuEventQuery(state_->oldest().done.get()) != CUDA_ERROR_NOT_READY;
}

int Context::pending() const noexcept { return state_ ? static_cast<int>(state_->submitted - state_->collected) : 0; }
bool Context::full() const noexcept { return state_ && pending() >= state_->options.inFlight; }
bool Context::replayed() const noexcept { return state_ && state_->replayed; }

}  // namespace trtbuild
