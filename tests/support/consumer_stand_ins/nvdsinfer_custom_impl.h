// A stand-in for DeepStream's header: only the names that the box parser uses.
#pragma once
#include <vector>

enum NvDsInferDataType { FLOAT, HALF, INT32 };
struct NvDsInferLayerInfo {
    const char* layerName;
    NvDsInferDataType dataType;
    struct { unsigned int numElements; } inferDims;
    void* buffer;
};
struct NvDsInferNetworkInfo { unsigned int width, height; };
struct NvDsInferParseDetectionParams { unsigned int numClassesConfigured; };
struct NvDsInferObjectDetectionInfo {
    unsigned int classId;
    float detectionConfidence, left, top, width, height, rotation_angle;
};
using NvDsInferParseCustomFunc = bool (*)(const std::vector<NvDsInferLayerInfo>&, const NvDsInferNetworkInfo&,
                                          const NvDsInferParseDetectionParams&,
                                          std::vector<NvDsInferObjectDetectionInfo>&);
