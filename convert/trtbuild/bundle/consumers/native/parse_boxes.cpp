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

// Calls add(index, object) for each detection that has an area.
template <typename Object, typename Add>
bool parse(const std::vector<NvDsInferLayerInfo>& layers, const NvDsInferNetworkInfo& network,
           const NvDsInferParseDetectionParams& settings, Add add) {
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
        Object object{};  // newer releases have more members, which must be zero
        object.classId = static_cast<unsigned int>(category);
        object.detectionConfidence = score;
        object.left = within(box[0], network.width);
        object.top = within(box[1], network.height);
        object.width = within(box[2], network.width) - object.left;
        object.height = within(box[3], network.height) - object.top;
        if (object.width > 0 && object.height > 0) add(index, object);
    }
    return true;
}

// The prototypes, which cover the input, summed by a detection's weights. Between their cells it is bilinear.
class Logits {
public:
    Logits(const NvDsInferLayerInfo& prototypes, const float* weights)
        : height_(prototypes.inferDims.d[1]), width_(prototypes.inferDims.d[2]), cells_(height_ * width_) {
        const float* plane = static_cast<const float*>(prototypes.buffer);
        for (unsigned int index = 0; index < prototypes.inferDims.d[0]; ++index, plane += cells_.size()) {
            for (std::size_t cell = 0; cell < cells_.size(); ++cell) cells_[cell] += weights[index] * plane[cell];
        }
    }

    // x and y run from 0 to 1 across the input.
    float at(float x, float y) const {
        x = within(x * width_ - 0.5f, width_ - 1);
        y = within(y * height_ - 0.5f, height_ - 1);
        const unsigned int left = x, top = y, right = std::min(left + 1, width_ - 1);
        const auto along = [&](unsigned int row) {
            return cells_[row * width_ + left] * (1 - (x - left)) + cells_[row * width_ + right] * (x - left);
        };
        return along(top) * (1 - (y - top)) + along(std::min(top + 1, height_ - 1)) * (y - top);
    }

private:
    unsigned int height_, width_;
    std::vector<float> cells_;
};

}  // namespace

extern "C" bool BuildEngineParseBoxes(const std::vector<NvDsInferLayerInfo>& layers, const NvDsInferNetworkInfo& network,
                                      const NvDsInferParseDetectionParams& settings,
                                      std::vector<NvDsInferObjectDetectionInfo>& objects) {
    return parse<NvDsInferObjectDetectionInfo>(
        layers, network, settings, [&](int, const NvDsInferObjectDetectionInfo& object) { objects.push_back(object); });
}

// Each mask covers its object's box, with a probability for about every second pixel. nvinfer deletes it.
extern "C" bool BuildEngineParseMasks(const std::vector<NvDsInferLayerInfo>& layers, const NvDsInferNetworkInfo& network,
                                      const NvDsInferParseDetectionParams& settings,
                                      std::vector<NvDsInferInstanceMaskInfo>& objects) {
    const NvDsInferLayerInfo* weights = find_layer(layers, "masks", FLOAT);
    const NvDsInferLayerInfo* prototypes = find_layer(layers, "mask_prototypes", FLOAT);
    const NvDsInferLayerInfo* scores = find_layer(layers, "scores", FLOAT);
    if (!weights || !prototypes || !scores) return false;
    const unsigned int count = prototypes->inferDims.d[0];
    if (prototypes->inferDims.numDims != 3 || weights->inferDims.numElements != scores->inferDims.numElements * count) {
        std::fprintf(stderr, "build-engine: 'masks' and 'mask_prototypes' do not fit each other\n");
        return false;
    }
    return parse<NvDsInferInstanceMaskInfo>(layers, network, settings, [&](int index, NvDsInferInstanceMaskInfo object) {
        const Logits logits(*prototypes, static_cast<const float*>(weights->buffer) + index * count);
        object.mask_width = std::ceil(object.width / 2);
        object.mask_height = std::ceil(object.height / 2);
        object.mask_size = object.mask_width * object.mask_height * sizeof(float);
        float* value = object.mask = new float[object.mask_width * object.mask_height];
        for (unsigned int row = 0; row < object.mask_height; ++row) {
            const float y = (object.top + (row + 0.5f) * object.height / object.mask_height) / network.height;
            for (unsigned int column = 0; column < object.mask_width; ++column) {
                const float x = (object.left + (column + 0.5f) * object.width / object.mask_width) / network.width;
                *value++ = 1 / (1 + std::exp(-logits.at(x, y)));
            }
        }
        objects.push_back(object);
    });
}

static_assert(std::is_same<decltype(&BuildEngineParseMasks), NvDsInferInstanceMaskParseCustomFunc>::value,
              "this DeepStream calls its mask parsers in another way");
static_assert(std::is_same<decltype(&BuildEngineParseBoxes), NvDsInferParseCustomFunc>::value,
              "this DeepStream calls its box parsers in another way");
