#include "base/json.hpp"
#include "formats/plan/plan.hpp"

namespace trtbuild {
namespace {

constexpr std::uint64_t kLongestPrefix = 1 << 20, kSizeFirstReach = 4096;
constexpr int kMostCandidates = 64;

Plan planIn(const Window& window, Plan::Wrapper wrapper) {
    const std::string magic = window.read(0, 4);
    const auto read = magic == "ftrt" || magic == "vtrt" ? readContainer
                      : magic == "ptrt"                  ? readArchive
                                                         : readFlatBuffer;
    return {window, read(window), wrapper, ""};
}

Plan behindMetadata(const Window& file) {
    const std::uint64_t length = file.number(0, 4).value;
    if (!length || length > kLongestPrefix || file.read(4, 1) != "{") return {};
    try {
        Json::parseObject(file.read(4, length));
    } catch (const Malformed&) {
        return {};
    }
    return planIn(file.part(4 + length), Plan::kUltralytics);
}

Plan behindPrefix(const Window& file) {
    const std::string head = file.read(0, kLongestPrefix);
    int candidates = 0;
    for (std::size_t at = 0; at < head.size() && candidates < kMostCandidates; ++at) {
        if ((head[at] != 'p' && head[at] != 'f' && head[at] != 'v') || !startsWith(head, "trt", at + 1)) continue;
        ++candidates;
        const Header header = planIn(file.part(at), Plan::kUnknownPrefix).header;
        if (header.version.empty() || !header.declaredSize.value) continue;
        if (head[at] == 'p') {
            // Such an archive is the engine section of a container whose start is damaged.
            if (parts(header.version) >= Parts{8, 6} || parts(header.version)[0] < 6) return {};
        } else if (header.sections.empty() || header.sections[0] != "NGNE") {
            continue;
        }
        // What follows the plan belongs to the wrapper.
        Plan plan = planIn(file.part(at, header.declaredSize.value), Plan::kUnknownPrefix);
        if (!plan.header.found) plan.header = header;
        return plan;
    }
    const Window start = Window::of(head.substr(0, kSizeFirstReach + 8));
    for (std::uint64_t at = 1; at < kSizeFirstReach; ++at) {
        if (!start.number(at, 8).is(file.size() - at)) continue;
        const Header header = readFlatBuffer(file.part(at));
        if (header.found) return {file.part(at), header, Plan::kUnknownPrefix, ""};
    }
    return {};
}

}  // namespace

Plan locatePlan(const Window& file) {
    const Plan plain = planIn(file, Plan::kNone);
    if (plain.header.found && file.read(0, 4) != "ptrt") return plain;  // which a timing cache starts with too
    Plan plan = behindMetadata(file);
    if (plan.header.found) return plan;
    plan.lookalike = identifyLookalike(file.read(0, 1 << 16));
    if (!plan.lookalike.empty()) return plan;
    plan = plain.header.found ? plain : behindPrefix(file);
    if (!plan.header.found) plan.lookalike = "a file with no TensorRT plan in it";
    return plan;
}

}  // namespace trtbuild
