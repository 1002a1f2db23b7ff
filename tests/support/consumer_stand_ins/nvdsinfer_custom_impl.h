// A stand-in for DeepStream's header: only the names that the parsers use.
#pragma once
#include <vector>

enum NvDsInferDataType { FLOAT, HALF, INT32 };
struct NvDsInferLayerInfo {
    const char* layerName;
    NvDsInferDataType dataType;
    struct { unsigned int numDims, d[8], numElements; } inferDims;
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
struct NvDsInferInstanceMaskInfo {
    unsigned int classId;
    float detectionConfidence, left, top, width, height, *mask;
    unsigned int mask_width, mask_height, mask_size;
};
using NvDsInferInstanceMaskParseCustomFunc = bool (*)(const std::vector<NvDsInferLayerInfo>&,
                                                      const NvDsInferNetworkInfo&, const NvDsInferParseDetectionParams&,
                                                      std::vector<NvDsInferInstanceMaskInfo>&);
