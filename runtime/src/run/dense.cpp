#include "trtbuild/dense.hpp"

#include <limits>
#include <string>

#include "run/model.hpp"

namespace trtbuild {
namespace {

constexpr float kUnseenBelow = -1e9f;
constexpr float kNotANumber = std::numeric_limits<float>::quiet_NaN();

template <class Map>
Map mapOf(const Results& results, const char* name, std::size_t row, std::size_t channels) {
    // A model's own output may have that name too, in other units.
    if (results.model().description["dense"]["output"].text != name) {
        throw usageError(std::string("this engine gives no decoded '") + name + "'", "",
                         "check `head` and its `unit` in the recipe, and leave out `dense: false`");
    }
    const Tensor& tensor = results.tensor(name);
    const std::int64_t height = tensor.shape.at(1);
    const std::int64_t width = tensor.shape.at(2);
    const std::size_t size = static_cast<std::size_t>(width * height) * channels;
    tensor.at(row * size + size - 1);  // which refuses a row that is not there
    return {static_cast<int>(width), static_cast<int>(height), tensor.floats() + row * size};
}

template <class Map>
float valueAt(const Map& map, int x, int y, int channels, int channel) noexcept {
    if (x < 0 || y < 0 || x >= map.width || y >= map.height) return kNotANumber;
    const float value = map.values[(static_cast<std::ptrdiff_t>(y) * map.width + x) * channels + channel];
    return value < kUnseenBelow ? kNotANumber : value;
}

}  // namespace

float ScalarMap::at(int x, int y) const noexcept { return valueAt(*this, x, y, 1, 0); }

Motion FlowMap::at(int x, int y) const noexcept { return {valueAt(*this, x, y, 2, 0), valueAt(*this, x, y, 2, 1)}; }

ScalarMap depth(const Results& results, std::size_t row) { return mapOf<ScalarMap>(results, "depth", row, 1); }

ScalarMap relativeDepth(const Results& results, std::size_t row) {
    return mapOf<ScalarMap>(results, "relative_depth", row, 1);
}

ScalarMap inverseDepth(const Results& results, std::size_t row) {
    return mapOf<ScalarMap>(results, "inverse_depth", row, 1);
}

ScalarMap disparity(const Results& results, std::size_t row) { return mapOf<ScalarMap>(results, "disparity", row, 1); }

FlowMap flow(const Results& results, std::size_t row) { return mapOf<FlowMap>(results, "flow", row, 2); }

}  // namespace trtbuild
