// Takes the place of runtime/src/gpu/tensorrt/. The engine is the one that ./bundle/manifest.json describes.
// Its output `echo_X` is its input X. `first` has as many bytes of the first input as its first byte says.
// `total` and `sum_next` are each the sum of the float inputs `x` and `sum`. Any other output is the file of that name.
#include <cuda.h>

#include <algorithm>
#include <cstring>

#include "base/files.hpp"
#include "gpu/tensorrt.hpp"
#include "run/model.hpp"

CUresult standInLaunch(CUstream stream, const std::function<void()>& work);

namespace trtbuild {
namespace {

std::string wholeFile(const std::string& path) { return Window::open(path).read(0, UINT64_MAX); }

void addUp(const std::vector<Tensor>& all, const std::vector<void*>& addresses, std::size_t to) {
    float* result = static_cast<float*>(addresses[to]);
    std::fill_n(result, all[to].count(), 0.0f);
    for (std::size_t from = 0; from < all.size(); ++from) {
        if (all[from].name != "x" && all[from].name != "sum") continue;
        for (std::size_t i = 0; i < all[to].count(); ++i) result[i] += static_cast<const float*>(addresses[from])[i];
    }
}

struct StandInRun : Execution {
    std::vector<Tensor> tensors;
    std::shared_ptr<int> profile;
    Unsized* first = nullptr;

    bool setShape(std::size_t tensor, const Shape& shape) override {
        tensors[tensor].shape = shape;
        for (Tensor& each : tensors) {
            if (each.name == "echo_" + tensors[tensor].name) each.shape = shape;
            if (isFile(each.name) && !each.shape.empty() && each.shape[0] < 0) each.shape[0] = shape[0];
        }
        return true;
    }

    Shape shape(std::size_t tensor) const override { return tensors[tensor].shape; }

    bool leaveUnsized(std::size_t, Unsized& output) override { return first = &output, true; }

    bool enqueue(const std::vector<void*>& addresses, Stream stream) override {
        if (first) {
            cuStreamSynchronize(stream);
            const std::uint8_t count = *static_cast<std::uint8_t*>(addresses[0]);
            first->shape = {count};
            standInLaunch(stream,
                          [count, to = first->reserve(count), from = addresses[0]] { std::memcpy(to, from, count); });
        }
        return CUDA_SUCCESS == standInLaunch(stream, [addresses, all = tensors] {
                   for (std::size_t to = 0; to < all.size(); ++to) {
                       if (all[to].name == "total" || all[to].name == "sum_next") addUp(all, addresses, to);
                       if (isFile(all[to].name))
                           std::memcpy(addresses[to], wholeFile(all[to].name).data(), all[to].bytes());
                       for (std::size_t from = 0; from < to; ++from) {
                           if (all[to].name == "echo_" + all[from].name)
                               std::memcpy(addresses[to], addresses[from], all[to].bytes());
                       }
                   }
               });
    }
};

struct StandInNetwork : Network {
    const Json described = Json::parseObject(wholeFile("bundle/manifest.json"))["engine"]["tensors"];
    std::weak_ptr<int> profiles[8];  // one context for each, as in TensorRT 8

    const Json& find(const std::string& name) const {
        return *std::find_if(described.items.begin(), described.items.end(),
                             [&](const Json& one) { return one["name"].text == name; });
    }

    DataType type(const std::string& tensor) const override {
        int number = 0;
        while (find(tensor)["dtype"].text != toString(static_cast<DataType>(number))) ++number;
        return static_cast<DataType>(number);
    }

    std::unique_ptr<Execution> execution(int profile, const Strings& names, Stream) override {
        if (!profiles[profile].expired()) return nullptr;
        auto run = std::make_unique<StandInRun>();
        profiles[profile] = run->profile = std::make_shared<int>(profile);
        for (const std::string& name : names)
            run->tensors.push_back({name, type(name), find(name)["shape"].integers(), nullptr, nullptr});
        return run;
    }
};

}  // namespace

std::string tensorRtVersion() { return "8.6.13.3"; }
Error tensorRtFailure(const std::string& message) { return Error(Error::kFailed, message, "", ""); }
Strings loadPluginLibrary(const std::string&) { return {"Known version 1"}; }
std::unique_ptr<Network> deserialize(const char*, std::size_t, bool, int) { return std::make_unique<StandInNetwork>(); }

}  // namespace trtbuild
