// Takes a V3 plugin through the calls that TensorRT makes, from creation over saving and restoring to enqueue.
#include <NvInferRuntime.h>

#include <algorithm>
#include <cstring>
#include <memory>
#include <stdexcept>
#include <vector>

#include "operators/attributes.h"

using namespace nvinfer1;

extern "C" IPluginCreatorInterface* const* getCreators(int32_t& count);

enum Outcome { kRan, kNotCreated, kShapesRefused, kFailed, kWorkspaceOverrun };

template <typename Capability>
static Capability& capability(IPluginV3& plugin, PluginCapabilityType type) {
    return *static_cast<Capability*>(plugin.getCapabilityInterface(type));
}

extern "C" Outcome run_plugin(const char* name, const PluginField* fields, int field_count, const Dims* shapes,
    int input_count, const void* const* inputs, void* const* outputs) {
    int32_t count = 0;
    IPluginCreatorInterface* const* creators = getCreators(count);
    IPluginCreatorV3One* creator = nullptr;
    for (int i = 0; i < count; ++i) {
        auto* each = static_cast<IPluginCreatorV3One*>(creators[i]);
        if (!std::strcmp(each->getPluginName(), name)) creator = each;
    }
    const PluginFieldCollection given = {field_count, fields};
    std::unique_ptr<IPluginV3> built(creator->createPlugin("node", &given, TensorRTPhase::kBUILD));
    if (!built) return kNotCreated;

    std::vector<DynamicPluginTensorDesc> ranges(input_count);
    std::vector<PluginTensorDesc> tensors(input_count);
    for (int i = 0; i < input_count; ++i) ranges[i].max = tensors[i].dims = shapes[i];
    auto& build = capability<IPluginV3OneBuild>(*built, PluginCapabilityType::kBUILD);
    if (build.configurePlugin(ranges.data(), input_count, nullptr, 0)) return kShapesRefused;
    const size_t size = build.getWorkspaceSize(ranges.data(), input_count, nullptr, 0);
    std::vector<char> workspace(size + 4096, 0x7f);

    auto* saved = capability<IPluginV3OneRuntime>(*built, PluginCapabilityType::kRUNTIME).getFieldsToSerialize();
    std::unique_ptr<IPluginV3> restored(creator->createPlugin("node", saved, TensorRTPhase::kRUNTIME));
    built.reset();
    std::unique_ptr<IPluginV3> attached(
        capability<IPluginV3OneRuntime>(*restored, PluginCapabilityType::kRUNTIME).attachToContext(nullptr));
    restored.reset();
    auto& runtime = capability<IPluginV3OneRuntime>(*attached, PluginCapabilityType::kRUNTIME);
    if (runtime.onShapeChange(tensors.data(), input_count, nullptr, 0)) return kShapesRefused;
    if (runtime.enqueue(tensors.data(), nullptr, inputs, outputs, workspace.data(), nullptr)) return kFailed;
    return std::count(workspace.begin() + size, workspace.end(), 0x7f) == 4096 ? kRan : kWorkspaceOverrun;
}

// Reads what a V2 plugin saves and writes it out again. Returns its size, or -1 if it is refused.
extern "C" int save_again(const char* saved, int size, char* out) {
    try {
        const std::vector<char> again = build_engine::Attributes::deserialize(saved, size).serialize();
        std::copy(again.begin(), again.end(), out);
        return static_cast<int>(again.size());
    } catch (const std::invalid_argument&) {
        return -1;
    }
}
