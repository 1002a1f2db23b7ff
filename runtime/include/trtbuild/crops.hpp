// Typed results of the heads that read a crop: embedding, heatmaps, simcc and ctc. `row` counts a batch's crops.

#ifndef TRTBUILD_CROPS_HPP
#define TRTBUILD_CROPS_HPP

#include <cstddef>
#include <string>

#include "trtbuild/results.hpp"

namespace trtbuild {

// A vector of length 1. It points into the context's buffers, so copy what you keep.
struct Embedding {
    const float* first;
    std::size_t count;

    const float* begin() const noexcept { return first; }
    const float* end() const noexcept { return first + count; }
    std::size_t size() const noexcept { return count; }
};

struct Text {
    std::string text;  // in UTF-8
    float score = 0;   // the mean probability of its characters, and 0 if it has none
};

Embedding embedding(const Results& results, std::size_t row = 0);

// The cosine: 1 for the same direction. It throws if the two differ in size.
float similarity(const Embedding& one, const Embedding& other);

// In the model's order. `Results::label` gives a point's name.
Keypoints keypoints(const Results& results, std::size_t row = 0);

// Reuse `into` to avoid allocating.
void text(const Results& results, Text& into, std::size_t row = 0);

}  // namespace trtbuild

#endif
