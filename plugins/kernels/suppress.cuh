// Greedy non-maximum suppression by one thread block.
#pragma once

#include "kernels/select.cuh"

namespace build_engine {

struct Detection {
    float x1, y1, x2, y2, score;
    int label;  // negative: no detection
};

__device__ __forceinline__ Detection no_detection() { return Detection{0.0f, 0.0f, 0.0f, 0.0f, 0.0f, -1}; }

__device__ __forceinline__ bool suppresses(const Detection& a, const Detection& b, float iou) {
    if (a.label != b.label) return false;
    const float width = fmaxf(fminf(a.x2, b.x2) - fmaxf(a.x1, b.x1), 0.0f);
    const float height = fmaxf(fminf(a.y2, b.y2) - fmaxf(a.y1, b.y1), 0.0f);
    const float both = width * height;
    return both > iou * ((a.x2 - a.x1) * (a.y2 - a.y1) + (b.x2 - b.x1) * (b.y2 - b.y1) - both);
}

// Walks `decode(0)` to `decode(count - 1)`, best first, and leaves up to `limit` survivors in `kept`. Returns their
// number. Each thread holds one candidate, and a round is spent only on a survivor, never on a suppressed box.
template <typename Decode>
__device__ __forceinline__ int suppress(int count, Decode decode, float iou, int limit, Detection* kept) {
    constexpr int kWords = kBlock / 32;
    __shared__ Detection chunk[kBlock];
    __shared__ unsigned undecided[kWords];
    const int thread = threadIdx.x;
    const unsigned bit = 1u << (thread % 32);
    int total = 0;
    for (int first = 0; first < count && total < limit; first += kBlock) {
        if (thread < kWords) undecided[thread] = 0;
        __syncthreads();
        const Detection mine = first + thread < count ? decode(first + thread) : no_detection();
        bool waiting = mine.label >= 0;
        for (int i = 0; i < total && waiting; ++i) waiting = !suppresses(kept[i], mine, iou);
        chunk[thread] = mine;
        if (waiting) atomicOr(&undecided[thread / 32], bit);
        __syncthreads();
        for (int word = 0; total < limit; ++total) {
            while (word < kWords && !undecided[word]) ++word;
            if (word == kWords) break;
            const int winner = word * 32 + __ffs(static_cast<int>(undecided[word])) - 1;
            __syncthreads();
            if (thread == winner) kept[total] = mine;
            if (waiting && (thread == winner || suppresses(chunk[winner], mine, iou))) {
                waiting = false;
                atomicAnd(&undecided[thread / 32], ~bit);
            }
            __syncthreads();
        }
        __syncthreads();
    }
    return total;
}

__device__ __forceinline__ void store(const Detection& detection, size_t row, float* boxes, float* scores) {
    boxes[4 * row] = detection.x1;
    boxes[4 * row + 1] = detection.y1;
    boxes[4 * row + 2] = detection.x2;
    boxes[4 * row + 3] = detection.y2;
    scores[row] = detection.score;
}

}  // namespace build_engine
