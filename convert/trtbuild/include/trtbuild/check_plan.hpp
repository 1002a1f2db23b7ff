// Checks a serialized TensorRT engine's size and version before TensorRT, which may abort, sees it.
// C++14. Needs only two standard headers; does not allocate, throw, or read outside [data, data + size).
//
//     const trtbuild::PlanCheck check = trtbuild::checkPlan(
//         data, size, {NV_TENSORRT_MAJOR, NV_TENSORRT_MINOR, NV_TENSORRT_PATCH, NV_TENSORRT_BUILD});
//     if (!check.ok()) return fail(check.message());
//     runtime->deserializeCudaEngine(data, size);
//
// It cannot see changed weights or a wrong GPU. `build-engine verify` on the bundle does.

#ifndef TRTBUILD_CHECK_PLAN_HPP
#define TRTBUILD_CHECK_PLAN_HPP

#include <cstddef>
#include <cstdint>

namespace trtbuild {

struct Version {
    std::int32_t majorNumber;  // glibc has macros named major and minor
    std::int32_t minorNumber;
    std::int32_t patchNumber;
    std::int32_t buildNumber;
};

constexpr bool operator==(const Version& a, const Version& b) noexcept {
    return a.majorNumber == b.majorNumber && a.minorNumber == b.minorNumber && a.patchNumber == b.patchNumber &&
           a.buildNumber == b.buildNumber;
}

enum class PlanStatus { kOk, kNotAPlan, kWrongSize, kDamaged, kWrongVersion, kUnknown };

struct PlanCheck {
    PlanStatus status;
    std::uint64_t declaredSize;  // 0 if it cannot be read
    Version version;             // all 0 if it cannot be read

    constexpr bool ok() const noexcept { return status == PlanStatus::kOk; }

    constexpr const char* message() const noexcept {
        switch (status) {
            case PlanStatus::kOk: return "size and version are right";
            case PlanStatus::kNotAPlan: return "not a plain TensorRT plan; `build-engine inspect` says what it is";
            case PlanStatus::kWrongSize: return "the plan is not of the size that it declares; copy it again";
            case PlanStatus::kDamaged: return "the plan has lost its end marker; copy it again";
            case PlanStatus::kWrongVersion: return "the plan is from another TensorRT; rebuild it on this machine";
            case PlanStatus::kUnknown: break;
        }
        return "the plan's version cannot be read; see `build-engine inspect`";
    }
};

namespace detail {

// Every read goes through here. What lies outside the buffer reads as 0.
struct Bytes {
    const unsigned char* data;
    std::uint64_t size;

    bool has(std::uint64_t at, std::uint64_t count) const noexcept { return at <= size && count <= size - at; }

    std::uint64_t number(std::uint64_t at, unsigned width) const noexcept {
        std::uint64_t value = 0;
        for (unsigned i = has(at, width) ? width : 0; i > 0; --i) value = value << 8U | data[at + i - 1];
        return value;
    }

    std::int32_t byte(std::uint64_t at) const noexcept { return static_cast<std::int32_t>(number(at, 1)); }
    bool endsWith(std::uint32_t marker) const noexcept { return size >= 4 && number(size - 4, 4) == marker; }
};

constexpr std::uint32_t kArchive = 0x74727470;       // "ptrt": TensorRT 6.0 to 8.5
constexpr std::uint32_t kContainer = 0x74727466;     // "ftrt": 8.6 and later
constexpr std::uint32_t kRtxContainer = 0x74727476;  // "vtrt": TensorRT-RTX

inline PlanCheck judge(Bytes plan, std::uint64_t declared, Version version, bool endIsRight) noexcept {
    const PlanStatus status = declared != plan.size      ? PlanStatus::kWrongSize
                              : version.majorNumber == 0 ? PlanStatus::kUnknown
                              : endIsRight               ? PlanStatus::kOk
                                                         : PlanStatus::kDamaged;
    return {status, declared, version};
}

inline PlanCheck readContainer(Bytes plan) noexcept {
    if (plan.number(4, 4) != 0) return {PlanStatus::kUnknown, 0, {}};
    const Version version{plan.byte(24), plan.byte(25), plan.byte(26), plan.byte(27)};
    return judge(plan, plan.number(16, 8), plan.has(24, 4) ? version : Version{}, plan.endsWith(~kContainer));
}

inline PlanCheck readArchive(Bytes plan) noexcept {
    // A value in the payload follows its 16-bit type, whose top bit is set from 8.2 on, and a 16-bit 1.
    const auto isType = [plan](std::uint64_t at, std::uint64_t type) {
        return (plan.number(at, 4) & 0xFFFF7FFFU) == (0x10000U | type);
    };
    if (isType(20, 0x18) || isType(24, 0x18)) return {PlanStatus::kNotAPlan, 0, {}};  // a timing cache
    Version version{};
    if (isType(24, 2) && isType(29, 2) && isType(34, 2) && isType(39, 2) && plan.has(43, 1)) {
        version = {plan.byte(28), plan.byte(33), plan.byte(38), plan.byte(43)};
    }
    const std::uint64_t tag = plan.number(4, 4);
    const bool isBefore8 = tag != 0 && tag != 43 && version.majorNumber < 8;
    const std::uint64_t sizeAt = isBefore8 ? 12 : 16;
    const std::uint64_t declared = plan.has(sizeAt, 8) ? plan.number(sizeAt, 8) + 24 : 0;
    const bool hasMarker = version.majorNumber * 1000 + version.minorNumber >= 8004;
    return judge(plan, declared, version, !hasMarker || plan.endsWith(~kArchive));
}

// Where a FlatBuffers table keeps a field: 0 if it is absent, kNoTable if there is no table.
constexpr std::uint64_t kNoTable = ~std::uint64_t{0};

inline std::uint64_t field(Bytes plan, std::uint64_t table, unsigned index) noexcept {
    const std::uint64_t raw = plan.number(table, 4);
    const std::uint64_t vtable = raw < 0x80000000U ? table - raw : table + (0x100000000U - raw);
    const std::uint64_t length = plan.number(vtable, 2);
    if (raw == 0 || table % 4 != 0 || length < 4 || length > 256 || length % 2 != 0) return kNoTable;
    const std::uint64_t slot = 4 + 2 * std::uint64_t{index};
    const std::uint64_t offset = slot < length ? plan.number(vtable + slot, 2) : 0;
    if (offset >= plan.number(vtable + 2, 2)) return kNoTable;
    return offset == 0 ? 0 : table + offset;
}

// TensorRT 5 has no magic: the size comes first, then a FlatBuffer whose root has the version as field 1.
inline PlanCheck readFlatBuffer(Bytes plan) noexcept {
    const PlanCheck notAPlan{PlanStatus::kNotAPlan, 0, {}};
    const std::uint64_t declared = plan.number(0, 8);
    const std::uint64_t link = field(plan, 8 + plan.number(8, 4), 1);
    if (declared > 0x80000008U || link == 0 || link == kNoTable) return notAPlan;
    const std::uint64_t table = link + plan.number(link, 4);
    if (table >= declared) return notAPlan;
    std::int32_t parts[4] = {};
    for (unsigned i = 0; i < 4; ++i) {
        const std::uint64_t at = field(plan, table, i);
        if (at == kNoTable || !plan.has(at, 1)) {
            return plan.size < declared ? PlanCheck{PlanStatus::kWrongSize, declared, {}} : notAPlan;
        }
        parts[i] = at == 0 ? 0 : plan.byte(at);
    }
    if (parts[0] < 1 || parts[0] > 5) return notAPlan;
    return judge(plan, declared, {parts[0], parts[1], parts[2], parts[3]}, true);
}

}  // namespace detail

// Reads the version and checks the size. For a version-compatible plan, whose version may differ from the runtime's.
inline PlanCheck inspectPlan(const void* data, std::size_t size) noexcept {
    const detail::Bytes plan{static_cast<const unsigned char*>(data), data == nullptr ? 0 : size};
    switch (plan.number(0, 4)) {
        case detail::kArchive: return detail::readArchive(plan);
        case detail::kContainer:
        case detail::kRtxContainer: return detail::readContainer(plan);
        default: return detail::readFlatBuffer(plan);
    }
}

// Checks the size, and that all four parts of the version are those of `runtime`.
inline PlanCheck checkPlan(const void* data, std::size_t size, Version runtime) noexcept {
    PlanCheck check = inspectPlan(data, size);
    if (check.ok() && !(check.version == runtime)) check.status = PlanStatus::kWrongVersion;
    return check;
}

}  // namespace trtbuild

#endif  // TRTBUILD_CHECK_PLAN_HPP
