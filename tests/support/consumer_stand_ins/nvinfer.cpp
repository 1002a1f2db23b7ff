// A stand-in for nvinfer: LIBRARY FUNCTION CLASSES [OUTPUT f|i VALUES]... calls a parser on a 64x48 input.
// Prototypes have a quarter of that size.
#include <dlfcn.h>

#include <cstdio>
#include <cstdlib>
#include <sstream>
#include <string>

#include "nvdsinfer_custom_impl.h"

union Value { float real; int whole; };

int main(int count, char** words) {
    void* function = dlsym(dlopen(words[1], RTLD_LAZY), words[2]);
    std::vector<std::vector<Value>> buffers(count);
    std::vector<NvDsInferLayerInfo> layers;
    for (int at = 4; at + 2 < count; at += 3) {
        const bool is_real = *words[at + 1] == 'f';
        std::istringstream text(words[at + 2]);
        for (std::string word; text >> word;) {
            buffers[at].push_back({std::stof(word)});
            if (!is_real) buffers[at].back().whole = std::stoi(word);
        }
        const unsigned size = buffers[at].size();
        layers.push_back({words[at], is_real ? FLOAT : INT32, {3, {size / 192, 12, 16}, size}, buffers[at].data()});
    }
    if (std::string(words[2]).find("Masks") != std::string::npos) {
        std::vector<NvDsInferInstanceMaskInfo> objects;
        auto parse = reinterpret_cast<NvDsInferInstanceMaskParseCustomFunc>(function);
        if (!parse(layers, {64, 48}, {unsigned(std::atoi(words[3]))}, objects)) return 1;
        for (const auto& one : objects) {
            std::printf("%g %g %u %u", one.left, one.top, one.mask_width, one.mask_height);
            for (unsigned at = 0; at < one.mask_size / sizeof(float); ++at) std::printf(" %g", one.mask[at]);
            std::puts("");
            delete[] one.mask;
        }
        return 0;
    }
    auto parse = reinterpret_cast<NvDsInferParseCustomFunc>(function);
    std::vector<NvDsInferObjectDetectionInfo> objects;
    if (!parse(layers, {64, 48}, {unsigned(std::atoi(words[3]))}, objects)) return 1;
    for (const auto& one : objects) {
        std::printf("%u %g %g %g %g %g %g\n", one.classId, one.detectionConfidence, one.left, one.top, one.width,
                    one.height, one.rotation_angle);
    }
}
