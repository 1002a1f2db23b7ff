// Is this file a whole, plain plan?
#include "verify/findings.hpp"

namespace trtbuild {
namespace {

Check checkSize(const Plan& plan) {
    const Number declared = plan.header.declaredSize;
    const std::string size = std::to_string(plan.window.size());
    if (declared.is(plan.window.size())) return {"size", Status::kPass, size + " bytes, as its header says", ""};
    if (!declared.known && plan.window.size() >= kArchiveHeader) {
        return {"size", Status::kUnknown, "its declared size cannot be read", ""};
    }
    const std::string says = declared.known ? std::to_string(declared.value) : "at least 24";
    const char* how = declared.known && declared.value < plan.window.size() ? "bytes were added" : "it was cut short";
    return {"size", Status::kFail, "it should have " + says + " bytes, and has " + size + ": " + how, kRecopyFile};
}

// zlib's CRC-32. Only plans older than TensorRT 8.2 have one, which is not worth another library to link.
Check checkCrc(const Plan& plan) {
    std::uint32_t table[256], crc = ~0U;
    for (std::uint32_t i = 0; i < 256; ++i) {
        table[i] = i;
        for (int bit = 0; bit < 8; ++bit) table[i] = table[i] >> 1U ^ (table[i] & 1U ? 0xEDB88320U : 0);
    }
    plan.window.part(kArchiveHeader).forEachChunk([&](const char* data, std::size_t size) {
        for (std::size_t i = 0; i < size; ++i)
            crc = table[(crc ^ static_cast<unsigned char>(data[i])) & 255U] ^ crc >> 8U;
    });
    if (plan.header.crc.is(~crc)) return {"crc", Status::kPass, "the CRC-32 is as its header says", ""};
    return {"crc", Status::kFail, "the CRC-32 is not as its header says: bytes changed after the build", kRecopyFile};
}

}  // namespace

Checks checkIntegrity(const Plan& plan) {
    const std::string inspect = "`build-engine inspect FILE` says more, and what to do";
    if (!plan.header.found) return {{"format", Status::kFail, "it is " + plan.lookalike, inspect}};
    Checks checks{
        {"format", Status::kPass, plan.header.flavor == kRtx ? "a TensorRT-RTX plan" : "a TensorRT plan", ""}};
    const char* extract = "extract the plain plan: build-engine inspect FILE --extract OUT.engine";
    if (plan.wrapper == Plan::kUltralytics) {
        checks.push_back({"wrapper", Status::kFail, "Ultralytics put metadata before the plan", extract});
    } else if (plan.wrapper == Plan::kUnknownPrefix) {
        checks.push_back({"wrapper", Status::kUnknown, "the plan follows bytes that cannot be checked", extract});
    }
    checks.push_back(checkSize(plan));
    bool isSound = checks.back().status == Status::kPass;
    for (const Check& check : plan.header.structure) {
        checks.push_back(check);
        isSound = isSound && check.status == Status::kPass;
    }
    if (plan.header.crc.known && isSound) checks.push_back(checkCrc(plan));
    return checks;
}

}  // namespace trtbuild
