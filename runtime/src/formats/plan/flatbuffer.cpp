// Plans of TensorRT 5: the file's size, then a FlatBuffer. There is no magic, so the root table has to tell.
#include <algorithm>
#include <array>

#include "formats/plan/plan.hpp"

namespace trtbuild {
namespace {

constexpr std::uint64_t kFlatBase = 8, kLargestFlatBuffer = (1ULL << 31U) + kFlatBase;

// Where a table's first four fields lie, with 0 for one that is absent.
using Fields = std::array<std::uint64_t, 4>;

bool readFields(const Window& window, std::uint64_t table, Fields& fields) {
    const auto back = static_cast<std::int32_t>(window.number(table, 4).value);
    const std::int64_t start = static_cast<std::int64_t>(table) - back;
    if (!back || table % 4 || start < static_cast<std::int64_t>(kFlatBase) + 4) return false;
    const Window vtable = window.part(static_cast<std::uint64_t>(start));
    const std::uint64_t length = vtable.number(0, 2).value, size = vtable.number(2, 2).value;
    if (length % 2 || length < 4 || length > 256 || size < 4 || size > 1024) return false;
    for (unsigned i = 0; i < 4; ++i) {
        const Number offset = 4 + 2 * i < length ? vtable.number(4 + 2 * i, 2) : Number{true, 0};
        if (!offset.known || (offset.value && (offset.value < 4 || offset.value >= size))) return false;
        fields[i] = offset.value ? table + offset.value : 0;
    }
    return true;
}

std::uint64_t follow(const Window& window, std::uint64_t field) {
    const std::uint64_t step = field ? window.number(field, 4).value : 0;
    return step ? field + step : 0;
}

// An absent field is 0. The values fit their lowest byte, whatever their width.
std::array<Number, 4> smallNumbers(const Window& window, std::uint64_t table) {
    std::array<Number, 4> numbers{};
    Fields fields{};
    if (!readFields(window, table, fields)) return numbers;
    for (unsigned i = 0; i < 4; ++i) numbers[i] = fields[i] ? window.number(fields[i], 1) : Number{true, 0};
    return numbers;
}

}  // namespace

Header readFlatBuffer(const Window& window) {
    Header header;
    const std::uint64_t declared = window.number(0, 8).value, root = follow(window, kFlatBase);
    Fields fields{};
    if (!root || root >= declared || declared > kLargestFlatBuffer || !readFields(window, root, fields)) return header;
    const std::uint64_t versionAt = follow(window, fields[1]), deviceAt = follow(window, fields[2]);
    if (!versionAt || !deviceAt || std::max(versionAt, deviceAt) >= declared) return header;
    const auto numbers = smallNumbers(window, versionAt), device = smallNumbers(window, deviceAt);
    Strings version;
    for (const Number& number : numbers) {
        if (number.known) version.push_back(std::to_string(number.value));
    }
    const bool isCutOff = version.size() < 4 && window.size() < declared;
    if (!isCutOff && (version.size() < 4 || numbers[0].value < 1 || numbers[0].value > 5)) return header;
    header.found = true;
    header.declaredSize = {true, declared};
    if (!isCutOff) header.version = join(version, ".");
    header.setGpu(device[1], device[2]);
    return header;
}

}  // namespace trtbuild
