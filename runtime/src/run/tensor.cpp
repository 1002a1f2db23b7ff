#include <cmath>
#include <cstring>

#include "run/model.hpp"

namespace trtbuild {
namespace {

constexpr struct {
    const char* name;
    std::size_t size;
} kTypes[] = {{"float32", 4}, {"float16", 2}, {"int8", 1},     {"int32", 4}, {"bool", 1},
              {"uint8", 1},   {"fp8", 1},     {"bfloat16", 2}, {"int64", 8}};

template <class T>
T element(const void* data, std::size_t index) {
    return static_cast<const T*>(data)[index];
}

// A 16-bit float with that many bits of fraction.
double fromBits(unsigned bits, int fractionBits) {
    const int largest = (1 << (15 - fractionBits)) - 1, exponent = static_cast<int>(bits >> fractionBits) & largest;
    const double fraction = std::ldexp(bits & ((1U << fractionBits) - 1), -fractionBits);
    const double size = exponent == largest ? (fraction > 0 ? NAN : INFINITY)
                        : exponent == 0     ? std::ldexp(fraction, 1 - largest / 2)
                                            : std::ldexp(1 + fraction, exponent - largest / 2);
    return bits >> 15U ? -size : size;
}

}  // namespace

std::size_t sizeOf(DataType type) noexcept { return kTypes[static_cast<int>(type)].size; }
const char* toString(DataType type) noexcept { return kTypes[static_cast<int>(type)].name; }

std::size_t Tensor::count() const noexcept {
    std::size_t product = 1;
    for (const std::int64_t size : shape) product *= size < 0 ? 0 : static_cast<std::size_t>(size);
    return product;
}

const void* Tensor::data(DataType expected) const {
    if (!host) {
        throw usageError("'" + name + "' is not in host memory", "",
                         "read its `device` address, or turn off resultsOnGpu");
    }
    if (type != expected) {
        throw usageError("'" + name + "' is " + toString(type) + ", not " + toString(expected), "",
                         "read it with at()");
    }
    return host;
}

double Tensor::at(std::size_t index) const {
    const void* values = data(type);
    if (index >= count()) {
        throw usageError("'" + name + "' has no element " + std::to_string(index), "its shape is " + show(shape),
                         "ask only for rows of the batch that was run");
    }
    switch (type) {
        case DataType::kFloat32: return element<float>(values, index);
        case DataType::kFloat16: return fromBits(element<std::uint16_t>(values, index), 10);
        case DataType::kBfloat16: return fromBits(element<std::uint16_t>(values, index), 7);
        case DataType::kInt8: return element<std::int8_t>(values, index);
        case DataType::kInt32: return element<std::int32_t>(values, index);
        case DataType::kInt64: return static_cast<double>(element<std::int64_t>(values, index));
        case DataType::kBool:
        case DataType::kUint8: return element<std::uint8_t>(values, index);
        case DataType::kFp8: break;
    }
    throw usageError("'" + name + "' is FP8, which at() does not convert", "", "read its bytes from `host`");
}

}  // namespace trtbuild
