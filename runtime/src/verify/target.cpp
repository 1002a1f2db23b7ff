// Reads a target that `build-engine` has written out whole. Presets and short forms are known only there.
#include "verify/findings.hpp"

namespace trtbuild {
namespace {

constexpr char kTargetShape[] = R"({
  "name": "", "flavor": "", "?tensorrt": "", "compute_capabilities": [""], "?arch": "", "?os": "", "?family": "",
  "?gpu": "", "?multiprocessors": 0, "unlisted_gpus": [""], "installations": [{"version": ""}]
})";

// Without leading zeros, or empty unless it has so many parts of at most three digits.
std::string dotted(const std::string& text, std::size_t least, std::size_t most) {
    Strings numbers = split(text, '.');
    for (std::string& number : numbers) {
        if (number.empty() || number.size() > 3 || number.find_first_not_of("0123456789") != std::string::npos)
            return "";
        number = std::to_string(parts(number)[0]);
    }
    return numbers.size() >= least && numbers.size() <= most ? join(numbers, ".") : "";
}

void requireOneOf(const std::string& word, const Strings& choices) {
    if (word.empty() || contains(choices, word)) return;
    throw Error(Error::kUsage, "the target's '" + word + "' is not known", "", "use " + join(choices));
}

}  // namespace

Target normalized(Target target) {
    const auto change = [](std::string& text, std::size_t least, std::size_t most, const char* what, const char* fix) {
        const std::string usual = dotted(text, least, most);
        if (usual.empty()) throw Error(Error::kUsage, "'" + text + "' is not " + what, "", fix);
        text = usual;
    };
    if (!target.tensorrt.empty()) change(target.tensorrt, 1, 4, "a TensorRT version", "write it as 8.6.13.3");
    for (std::string& gpu : target.computeCapabilities) change(gpu, 2, 2, "a compute capability", "write it as 8.7");
    requireOneOf(target.flavor, {kStandard, kRtx});
    requireOneOf(target.arch, {"x86_64", "aarch64"});
    requireOneOf(target.os, {"linux", "qnx", "windows"});
    requireOneOf(target.family, {"drive", "jetson", "desktop"});
    return target;
}

Target Target::read(const std::string& path) {
    const char* fix =
        "write one with `build-engine probe -o FILE` on the target, or `build-engine targets NAME --json | head -1`";
    Json file;
    try {
        file = Json::parseObject(
            readText(path, "a target file; `build-engine targets NAME --json | head -1` prints a preset's"));
        checkShape(file, Json::parseObject(kTargetShape));
    } catch (const Malformed& error) {
        throw Error(Error::kUsage, path + " is not a whole target file", error.what(), fix);
    }
    Target target;
    target.name = file["name"].text;
    target.flavor = file["flavor"].text;
    target.tensorrt = file["tensorrt"].text;
    target.computeCapabilities = file["compute_capabilities"].texts();
    target.arch = file["arch"].text;
    target.os = file["os"].text;
    target.family = file["family"].text;
    target.gpu = file["gpu"].text;
    target.multiprocessors = static_cast<int>(file["multiprocessors"].integer);
    const std::string &preset = file["preset"].text, board = preset.substr(0, preset.rfind('-'));
    if (board == "jetson-xavier-nx") target.mostMultiprocessors = 6;
    if (board == "jetson-orin-nx" || board == "jetson-orin-nano") target.mostMultiprocessors = 8;
    target.unlistedGpus = file["unlisted_gpus"].texts();
    for (const Json& one : file["installations"].items) target.installedVersions.push_back(one["version"].text);
    return normalized(target);
}

}  // namespace trtbuild
