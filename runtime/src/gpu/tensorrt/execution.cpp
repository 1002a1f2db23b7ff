// An execution context by tensor name, on releases that name tensors and on those that count bindings.
#include <algorithm>
#include <map>

#include "gpu/tensorrt/api.hpp"

// Defining it lets TensorRT 8.5 and 8.6 run the code that the earlier releases need.
#if TRTBUILD_TENSORRT < 805 && !defined(TRTBUILD_COUNT_BINDINGS)
#define TRTBUILD_COUNT_BINDINGS
#endif

namespace trtbuild {
namespace {

using OwnContext = std::unique_ptr<nv::IExecutionContext>;

nv::Dims dimsOf(const Shape& shape) {
    nv::Dims dims{};
    dims.nbDims = static_cast<std::int32_t>(std::min<std::size_t>(shape.size(), nv::Dims::MAX_DIMS));
    std::copy_n(shape.begin(), dims.nbDims, dims.d);
    return dims;
}

Shape shapeOf(const nv::Dims& dims) { return dims.nbDims < 0 ? Shape{-1} : Shape(dims.d, dims.d + dims.nbDims); }

// Holds a profile, which TensorRT 8 gives to one context at a time.
class Holder : public Execution {
public:
    Holder(OwnContext context, std::atomic<bool>& taken) : context_(std::move(context)), taken_(taken) {
        taken_ = TRTBUILD_TENSORRT < 1000;
    }
    ~Holder() override {
        context_.reset();
        taken_ = false;
    }

protected:
    OwnContext context_;

private:
    std::atomic<bool>& taken_;
};

#ifndef TRTBUILD_COUNT_BINDINGS

constexpr std::int64_t kMostReserved = 64
                                       << 20;  // ahead of a run; the upper bound may be far more than any input needs

struct Allocator : nv::IOutputAllocator {
    Unsized* output = nullptr;

    // Later releases ask through reallocateOutputAsync, which calls this.
    void* reallocateOutput(const char*, void*, std::uint64_t size, std::uint64_t) noexcept override {
        return output->reserve(size);
    }
    void notifyShape(const char*, const nv::Dims& dims) noexcept override {
        output->shape.assign(dims.d, dims.d + std::max(dims.nbDims, 0));
    }
};

class Run : public Holder {
public:
    Run(const nv::ICudaEngine&, OwnContext context, int, const Strings& names, std::atomic<bool>& taken)
        : Holder(std::move(context), taken), names_(names) {}
    ~Run() override { context_.reset(); }  // before its allocators

    bool setShape(std::size_t i, const Shape& shape) override {
        return context_->setInputShape(names_[i].c_str(), dimsOf(shape));
    }
    Shape shape(std::size_t i) const override { return shapeOf(context_->getTensorShape(names_[i].c_str())); }
    bool leaveUnsized(std::size_t i, Unsized& output) override {
        allocators_[i].output = &output;
        const std::int64_t most = output.onDevice.device ? 0 : context_->getMaxOutputSize(names_[i].c_str());
        return output.reserve(static_cast<std::size_t>(std::min(std::max<std::int64_t>(most, 0), kMostReserved))) &&
               context_->setOutputAllocator(names_[i].c_str(), &allocators_[i]);
    }
    bool enqueue(const std::vector<void*>& addresses, Stream stream) override {
        for (std::size_t i = 0; i < names_.size(); ++i) {
            void* address = allocators_.count(i) ? asPointer(allocators_[i].output->onDevice.device) : addresses[i];
            if (!context_->setTensorAddress(names_[i].c_str(), address)) return false;
        }
        return context_->enqueueV3(stream);
    }

    static int denseType(const nv::ICudaEngine& engine, const char* name) {
        const bool isDense = engine.getTensorIOMode(name) != nv::TensorIOMode::kNONE &&
                             engine.getTensorFormat(name) == nv::TensorFormat::kLINEAR;
        return isDense ? static_cast<int>(engine.getTensorDataType(name)) : -1;
    }

private:
    Strings names_;
    std::map<std::size_t, Allocator> allocators_;
};

#else

// Each profile has its own copy of every binding, after those of the profile before.
class Run : public Holder {
public:
    Run(const nv::ICudaEngine& engine, OwnContext context, int profile, const Strings& names, std::atomic<bool>& taken)
        : Holder(std::move(context), taken), bindings_(static_cast<std::size_t>(engine.getNbBindings())) {
        const int first = profile * (engine.getNbBindings() / engine.getNbOptimizationProfiles());
        for (const std::string& name : names) indices_.push_back(first + engine.getBindingIndex(name.c_str()));
    }

    bool setShape(std::size_t i, const Shape& shape) override {
        return context_->setBindingDimensions(indices_[i], dimsOf(shape));
    }
    Shape shape(std::size_t i) const override { return shapeOf(context_->getBindingDimensions(indices_[i])); }
    bool leaveUnsized(std::size_t, Unsized&) override { return false; }
    bool enqueue(const std::vector<void*>& addresses, Stream stream) override {
        for (std::size_t i = 0; i < indices_.size(); ++i) {
            bindings_[static_cast<std::size_t>(indices_[i])] = addresses[i];
        }
        return context_->enqueueV2(bindings_.data(), stream, nullptr);
    }

    static int denseType(const nv::ICudaEngine& engine, const char* name) {
        const int index = engine.getBindingIndex(name);
        const bool isDense = index >= 0 && engine.getBindingFormat(index) == nv::TensorFormat::kLINEAR;
        return isDense ? static_cast<int>(engine.getBindingDataType(index)) : -1;
    }

private:
    std::vector<int> indices_;
    std::vector<void*> bindings_;
};

#endif

}  // namespace

int denseTypeOf(const nv::ICudaEngine& engine, const char* tensor) { return Run::denseType(engine, tensor); }

std::unique_ptr<Execution> makeExecution(const nv::ICudaEngine& engine, OwnContext context, int profile,
                                         const Strings& tensors, std::atomic<bool>& taken) {
    return std::make_unique<Run>(engine, std::move(context), profile, tensors, taken);
}

}  // namespace trtbuild
