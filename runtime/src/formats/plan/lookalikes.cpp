// What people mistake for an engine, told from a file's first bytes. Some of these have a plan inside.
#include "formats/plan/plan.hpp"

namespace trtbuild {
namespace {

struct Magic {
    std::size_t at;
    const char* bytes;
    const char* what;
};

constexpr Magic kBinaryMagics[] = {
    {0, "PK\3\4", "a zip archive or a PyTorch checkpoint"},
    {0, "PK\5\6", "a zip archive"},
    {0, "\x1f\x8b\x08", "a gzip archive"},
    {0, "BZh", "a bzip2 archive"},
    {0, "\3757zXZ", "an xz archive"},
    {0, "\x28\xb5\x2f\xfd", "a zstd archive"},
    {0, "7z\xbc\xaf\x27\x1c", "a 7z archive"},
    {0, "Rar!\x1a\x07", "a rar archive"},
    {257, "ustar", "a tar archive"},
    {0, "\x80\x02\x8a\x0a\x6c\xfc\x9c\x46\xf9\x20\x6a\xa8\x50\x19", "a PyTorch checkpoint"},
};

std::string identifyText(std::string text) {
    if (startsWith(text, "\xEF\xBB\xBF")) text.erase(0, 3);
    text.erase(0, text.find_first_not_of(" \t\n\r\v\f"));
    if (startsWith(text, "version https://git-lfs")) return "a Git LFS pointer";
    const std::size_t afterDigits = text.find_first_not_of("0123456789", 4);
    if (startsWith(text, "TRT-") && afterDigits > 4 && startsWith(text, "-", afterDigits)) return "a calibration cache";
    for (const std::string& tag : split("!doctype html head body !-- ?xml title meta script error", ' ')) {
        if (startsWith(lower(text.substr(0, 9)), "<" + tag)) return "an HTML or XML page";
    }
    return "";
}

bool readVarint(const std::string& data, std::uint64_t& at, std::uint64_t& value) {
    value = 0;
    for (unsigned shift = 0; shift < 64 && at < data.size(); shift += 7) {
        const auto byte = static_cast<unsigned char>(data[at++]);
        value |= static_cast<std::uint64_t>(byte & 0x7FU) << shift;
        if (byte < 0x80) return true;
    }
    return false;
}

// A ModelProto's fields, from its ir_version up to its graph.
bool isOnnx(const std::string& head) {
    if (head.size() < 4 || head[0] != 8 || head[1] <= 0 || head[1] >= 64) return false;
    std::uint64_t at = 2, key = 0, value = 0;
    for (int fields = 0; fields < 64 && readVarint(head, at, key); ++fields) {
        const std::uint64_t field = key >> 3U, wireType = field == 1 || field == 5 ? 0 : 2;
        const bool isKnown = (field >= 1 && field <= 8) || field == 14 || field == 20 || field == 25;
        if (!isKnown || (key & 7U) != wireType) return false;
        if (field == 7) return true;
        if (!readVarint(head, at, value)) return false;
        if (wireType) at = sum(at, value);
    }
    return false;
}

}  // namespace

std::string identifyLookalike(const std::string& head) {
    if (head.empty()) return "an empty file";
    if (startsWith(head, "ptrt")) {
        const Window start = Window::of(head.substr(0, 28));
        return payloadHas(start, 20, 0x18) || payloadHas(start, 24, 0x18) ? "a timing cache" : "";
    }
    for (const Magic& magic : kBinaryMagics) {
        if (startsWith(head, magic.bytes, magic.at)) return magic.what;
    }
    if (head.size() > 2 && head[0] == '\x80' && head[1] >= 2 && head[1] <= 5 && contains("\x95}c", head.substr(2, 1))) {
        return "a PyTorch checkpoint or another pickle";
    }
    return isOnnx(head) ? "an ONNX model" : identifyText(head.substr(0, 4096));
}

}  // namespace trtbuild
