// Made by build-engine. Hands nvinfer the detections of an engine that was built with `detect`.
// The engine has already applied the threshold and NMS, and its boxes are in the pixels of its input.

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <cstdio>
#include <cstring>
#include <type_traits>
#include <vector>

#include "nvdsinfer_custom_impl.h"

namespace {

const NvDsInferLayerInfo* find_layer(const std::vector<NvDsInferLayerInfo>& layers, const char* name,
                                     NvDsInferDataType type) {
    for (const NvDsInferLayerInfo& layer : layers) {
        if (layer.layerName && std::strcmp(layer.layerName, name) == 0 && layer.dataType == type && layer.buffer) {
            return &layer;
        }
    }
    std::fprintf(stderr, "build-engine: this engine has no output '%s' of the type that `detect` gives it\n", name);
    return nullptr;
}

float within(float value, unsigned int limit) { return std::min(std::max(value, 0.0f), static_cast<float>(limit)); }

}  // namespace

extern "C" bool BuildEngineParseBoxes(const std::vector<NvDsInferLayerInfo>& layers, const NvDsInferNetworkInfo& network,
                                      const NvDsInferParseDetectionParams& settings,
                                      std::vector<NvDsInferObjectDetectionInfo>& objects) {
    const NvDsInferLayerInfo* counts = find_layer(layers, "num_detections", INT32);
    const NvDsInferLayerInfo* boxes = find_layer(layers, "boxes", FLOAT);
    const NvDsInferLayerInfo* scores = find_layer(layers, "scores", FLOAT);
    const NvDsInferLayerInfo* classes = find_layer(layers, "classes", INT32);
    if (!counts || !boxes || !scores || !classes) return false;

    const std::int32_t count = *static_cast<const std::int32_t*>(counts->buffer);
    const unsigned int room =
        std::min({boxes->inferDims.numElements / 4, scores->inferDims.numElements, classes->inferDims.numElements});
    if (count < 0 || static_cast<unsigned int>(count) > room) {
        std::fprintf(stderr, "build-engine: the engine reports %d detections and has room for %u\n", count, room);
        return false;
    }

    for (std::int32_t index = 0; index < count; ++index) {
        const float* box = static_cast<const float*>(boxes->buffer) + 4 * index;
        const float score = static_cast<const float*>(scores->buffer)[index];
        const std::int32_t category = static_cast<const std::int32_t*>(classes->buffer)[index];
        if (category < 0 || static_cast<unsigned int>(category) >= settings.numClassesConfigured) {
            // nvinfer would drop the object and say nothing.
            std::fprintf(stderr, "build-engine: the engine found class %d, and num-detected-classes is %u\n", category,
                         settings.numClassesConfigured);
            return false;
        }
        if (!std::isfinite(score) || std::any_of(box, box + 4, [](float value) { return std::isnan(value); })) {
            std::fprintf(stderr, "build-engine: detection %d is not a number\n", index);
            return false;
        }
        NvDsInferObjectDetectionInfo object{};  // newer releases have more members, which must be zero
        object.classId = static_cast<unsigned int>(category);
        object.detectionConfidence = score;
        object.left = within(box[0], network.width);
        object.top = within(box[1], network.height);
        object.width = within(box[2], network.width) - object.left;
        object.height = within(box[3], network.height) - object.top;
        if (object.width > 0 && object.height > 0) objects.push_back(object);
    }
    return true;
}

static_assert(std::is_same<decltype(&BuildEngineParseBoxes), NvDsInferParseCustomFunc>::value,
              "this DeepStream calls its box parsers in another way");
