// Plans of TensorRT 6.0 to 8.5: `ptrt` and 20 more bytes of header, then the payload. Later plans nest one.
#include "formats/plan/plan.hpp"

namespace trtbuild {
namespace {

struct ArchiveLayout {
    unsigned sizeAt, crcAt, gpuAt;  // a CRC at 0 is none
};

// DRIVE releases have tags of their own, so the size rule that holds decides, and failing that the version.
ArchiveLayout archiveLayout(const Window& window, const std::string& version) {
    const ArchiveLayout upTo7{12, 20, 28}, only80{16, 12, 32}, from82{16, 0, 32};
    const Number tag = window.number(4, 4);
    if (tag.is(0)) return from82;
    for (const ArchiveLayout& layout : {upTo7, only80}) {
        if (window.size() >= kArchiveHeader && window.number(layout.sizeAt, 8).is(window.size() - kArchiveHeader)) {
            return layout;
        }
    }
    return tag.is(43) || parts(version)[0] >= 8 ? only80 : upTo7;
}

}  // namespace

bool payloadHas(const Window& payload, std::uint64_t offset, unsigned type) {
    const Number found = payload.number(offset, 4);
    return found.is(0x10000U | type) || found.is(0x18000U | type);
}

std::string payloadVersion(const Window& payload) {
    Strings numbers;
    for (const unsigned offset : {0U, 5U, 10U, 15U}) {
        if (payload.size() < 20 || !payloadHas(payload, offset, 2)) return "";
        numbers.push_back(std::to_string(payload.number(offset + 4, 1).value));
    }
    return join(numbers, ".");
}

Number payloadWord(const Window& payload, std::uint64_t offset) {
    return payloadHas(payload, offset - 4, 7) ? payload.number(offset, 4) : Number{};
}

void Header::setGpu(Number first, Number second) {
    knowsGpus = first.known && second.known && first.value >= 3 && first.value < 20 && second.value <= 9;
    if (knowsGpus) gpus = {std::to_string(first.value) + "." + std::to_string(second.value)};
}

Check checkEndMarker(const Window& window, const char* marker) {
    const std::string found = window.read(window.size() - 4, 4);
    if (found == marker) return {"end-marker", Status::kPass, "present", ""};
    const bool isZeros = found == std::string(4, '\0');
    const std::string cause = isZeros ? "zeros: space was reserved and the copy never finished" : "other bytes";
    return {"end-marker", Status::kFail, "in its place the file ends with " + cause, kRecopyFile};
}

Header readArchive(const Window& window) {
    const Window payload = window.part(kArchiveHeader);
    Header header;
    header.found = true;
    header.version = payloadVersion(payload);
    const ArchiveLayout layout = archiveLayout(window, header.version);
    header.declaredSize = window.number(layout.sizeAt, 8);
    header.declaredSize.value = sum(header.declaredSize.value, kArchiveHeader);
    header.setGpu(payloadWord(payload, layout.gpuAt), payloadWord(payload, layout.gpuAt + 8));
    if (layout.crcAt) header.crc = window.number(layout.crcAt, 4);
    if (header.declaredSize.is(window.size()) && parts(header.version) >= Parts{8, 4}) {
        header.structure.push_back(checkEndMarker(window, kArchiveEnd));
    }
    return header;
}

}  // namespace trtbuild
