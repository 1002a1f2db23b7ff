// Reads serialized TensorRT engines ("plans") without TensorRT. NVIDIA does not document their format.
#pragma once

#include "base/files.hpp"
#include "base/text.hpp"
#include "trtbuild/verify.hpp"

namespace trtbuild {

constexpr char kStandard[] = "tensorrt";
constexpr char kRtx[] = "tensorrt-rtx";
constexpr char kRecopyFile[] =
    "copy the file again in binary mode (scp, rsync) and compare SHA-256 at both ends, or rebuild it";
constexpr char kArchiveEnd[] = "\x8f\x8b\x8d\x8b";
constexpr unsigned kArchiveHeader = 24;

// What a plan's first and last bytes say. An empty field could not be read.
struct Header {
    bool found = false;
    std::string flavor = kStandard;
    Number declaredSize;
    std::string version;
    bool knowsGpus = false;  // if it does and there are none, it loads nowhere
    Strings gpus;
    bool hasHardwareLevel = false;  // probably its hardware compatibility level
    std::string platformTag;
    Strings sections;
    Number crc;                    // of all that follows the first 24 bytes
    std::vector<Check> structure;  // the checks of this layout that need no pass over the file

    void setGpu(Number first, Number second);
};

struct Plan {
    enum Wrapper { kNone, kUltralytics, kUnknownPrefix };

    Window window;
    Header header;
    Wrapper wrapper = kNone;
    std::string lookalike;  // what the file is, if it holds no plan
};

// Finds the plan in a file: at its start, behind Ultralytics' metadata, or behind a prefix that we do not know.
Plan locatePlan(const Window& file);

Header readFlatBuffer(const Window& window);  // TensorRT 5
Header readArchive(const Window& window);     // 6.0 to 8.5
Header readContainer(const Window& window);   // 8.6 and later, and TensorRT-RTX
std::string identifyLookalike(const std::string& head);

// The GPU that each bit of a TensorRT-RTX plan's mask stands for, lowest bit first.
const Strings& rtxGpus();

// An engine's payload, from TensorRT 6 on. Each scalar is a 16-bit type, a 16-bit 1, and its value.
bool payloadHas(const Window& payload, std::uint64_t offset, unsigned type);
std::string payloadVersion(const Window& payload);
Number payloadWord(const Window& payload, std::uint64_t offset);
Check checkEndMarker(const Window& window, const char* marker);

}  // namespace trtbuild
