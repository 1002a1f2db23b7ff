// Typed results of an engine with the head depth, stereo or flow. They point into the context's buffers.

#ifndef TRTBUILD_DENSE_HPP
#define TRTBUILD_DENSE_HPP

#include <cstddef>

#include "trtbuild/results.hpp"

namespace trtbuild {

// A number for each pixel: of the frame if the recipe has `camera`, and otherwise of the input.
struct ScalarMap {
    int width, height;
    const float* values;  // row by row; -1e10 where the network did not see the pixel

    // NaN where the network did not see the pixel.
    float at(int x, int y) const noexcept;
};

struct Motion {
    float x, y;  // in pixels, to the right and down
};

struct FlowMap {
    int width, height;
    const float* values;  // row by row, with x and y for each pixel

    // NaN where the network did not see the pixel.
    Motion at(int x, int y) const noexcept;
};

// `row` counts the frames of a batch. Each throws unless the engine gives just that, so no unit is taken for another.
ScalarMap depth(const Results& results, std::size_t row = 0);  // in metres
ScalarMap relativeDepth(const Results& results, std::size_t row = 0);
ScalarMap inverseDepth(const Results& results, std::size_t row = 0);
ScalarMap disparity(const Results& results, std::size_t row = 0);  // of the left picture, in pixels
FlowMap flow(const Results& results, std::size_t row = 0);         // from the first frame to the second

}  // namespace trtbuild

#endif
