// Plans of TensorRT 8.6 and later (`ftrt`) and of TensorRT-RTX (`vtrt`): a table of sections, the engine first.
#include <algorithm>

#include "formats/plan/plan.hpp"

namespace trtbuild {
namespace {

constexpr std::uint64_t kEntrySize = 24, kMostSections = 4096;
constexpr char kUpgrade[] = "upgrade build-engine; if the file is not from a new TensorRT, copy it again";

struct Section {
    std::string tag;
    std::uint64_t offset, size;
};

std::vector<Section> readSections(const Window& table) {
    std::vector<Section> sections;
    for (std::uint64_t at = 0; at + kEntrySize <= table.size(); at += kEntrySize) {
        sections.push_back({table.read(at, 4), table.number(at + 8, 8).value, table.number(at + 16, 8).value});
    }
    return sections;
}

std::string tableFault(const Window& window, const std::vector<Section>& sections, std::uint64_t count, unsigned at) {
    if (sections.empty() || sections.size() != count) return "the header counts " + std::to_string(count) + " sections";
    if (sections[0].tag != "NGNE") return "the first section is not the engine";
    std::uint64_t cursor = at + count * kEntrySize, number = 0;
    for (const Section& section : sections) {
        const std::string name = "section " + std::to_string(++number);
        if (section.offset % 8 || section.offset < cursor) return name + " is misaligned or overlaps the one before";
        cursor = sum(section.offset, section.size);
        if (cursor > window.size() - 4) return name + " reaches past the end of the file";
    }
    const std::uint64_t padding = (8 - cursor % 8) % 8;
    const bool endsThere = cursor + padding + 4 == window.size();
    if (endsThere && window.read(cursor, padding) == std::string(padding, '\0')) return "";
    return "the last section does not end where the file does";
}

// The engine's section is an archive, whose header has 20 bytes from TensorRT 10.6 on.
struct EngineSection {
    Window payload;
    std::string fault = "the engine section's own header does not agree with the section table";

    explicit EngineSection(const Window& engine) {
        if (engine.read(0, 4) != "ptrt") return;
        const bool isShort = engine.number(4, 4).value != 0;
        const unsigned headerSize = isShort ? 20 : 24;
        const Number length = engine.number(isShort ? 8 : 16, 8);
        payload = engine.part(headerSize);
        if (!length.known || sum(length.value, headerSize) != engine.size()) return;
        fault = engine.read(engine.size() - 4, 4) == kArchiveEnd ? "" : "the engine section has lost its end marker";
    }
};

Check checkSections(const Header& header, const std::string& table, const EngineSection& engine) {
    const std::string inner = payloadVersion(engine.payload);
    if (!table.empty()) return {"sections", Status::kFail, table, kRecopyFile};
    if (!inner.empty() && inner != header.version) {
        const std::string detail = "the header says version " + header.version + ", the engine " + inner;
        return {"sections", Status::kFail, detail, kRecopyFile};
    }
    if (engine.fault.empty() && !inner.empty()) return {"sections", Status::kPass, "the table is consistent", ""};
    const std::string fault = engine.fault.empty() ? "the engine section does not repeat the version" : engine.fault;
    // The engine section of a release later than any we have seen may look different without being damaged.
    const bool isLater = parts(header.version) >= (header.flavor == kRtx ? Parts{1, 8} : Parts{10, 16});
    return {"sections", isLater ? Status::kUnknown : Status::kFail, fault, isLater ? kUpgrade : kRecopyFile};
}

void readGpus(const Window& window, const Window& payload, Header& header) {
    if (header.flavor == kStandard) {
        // Somewhere after 10.6 the device's description came to open with its memory size, a 64-bit value.
        const unsigned at = payloadHas(payload, 40, 9) ? 152 : 44;
        header.setGpu(payloadWord(payload, at), payloadWord(payload, at + 8));
        header.hasHardwareLevel = payloadWord(payload, 28).value != 0;
        return;
    }
    const Number mask = window.number(32, 4);  // the payload says 8.0 whatever was asked for
    for (std::size_t bit = 0; bit < rtxGpus().size(); ++bit) {
        if (mask.value >> bit & 1U) header.gpus.push_back(rtxGpus()[bit]);
    }
    header.knowsGpus = !header.gpus.empty() || mask.is(0);
}

}  // namespace

const Strings& rtxGpus() {
    static const Strings gpus{"7.5", "8.0", "8.6", "8.9", "12.0", "12.1"};
    return gpus;
}

Header readContainer(const Window& window) {
    Header header;
    header.found = true;
    header.flavor = window.read(0, 4) == "vtrt" ? kRtx : kStandard;
    if (const std::uint64_t format = window.number(4, 4).value) {
        const std::string detail = "its container has format " + std::to_string(format) + ", and only 0 is known";
        header.structure.push_back({"sections", Status::kUnknown, detail, kUpgrade});
        return header;
    }
    header.declaredSize = window.number(16, 8);
    const unsigned tableAt = header.flavor == kRtx ? 64 : 32;
    const std::uint64_t count = window.number(8, 8).value;
    const auto sections = readSections(Window::of(window.read(tableAt, std::min(count, kMostSections) * kEntrySize)));
    const EngineSection engine(sections.empty() ? Window() : window.part(sections[0].offset, sections[0].size));
    const bool isWhole = header.declaredSize.is(window.size()) && window.size() >= 28;
    // A text-mode copy has moved the fields.
    if (!isWhole && contains(window.read(8, 21), "\r\n") && payloadVersion(engine.payload).empty()) return header;
    for (unsigned at = 24; at < 28 && window.size() >= 28; ++at) {
        header.version += (at > 24 ? "." : "") + std::to_string(window.number(at, 1).value);
    }
    if (isWhole) {
        header.structure.push_back(checkSections(header, tableFault(window, sections, count, tableAt), engine));
        header.structure.push_back(checkEndMarker(window, "\x99\x8b\x8d\x8b"));
    }
    if (window.number(28, 4).value) header.platformTag = window.read(28, 4);
    for (const Section& section : sections) header.sections.push_back(section.tag);
    readGpus(window, engine.payload, header);
    return header;
}

}  // namespace trtbuild
