// One thread block picks and sorts the best of many scored items.
#pragma once

#include "kernels/launch.cuh"

namespace build_engine {

constexpr int kBlock = 512;

// A score above an inverted index; 0 stands for "no item". No two keys are equal, so results do not depend on the
// order in which threads arrive, and of equal scores the lower index wins.
using Key = unsigned long long;

__device__ __forceinline__ Key make_key(float score, uint32_t index) {
    const uint32_t bits = __float_as_uint(score == 0.0f ? 0.0f : score);
    const uint32_t ordered = bits >> 31 ? ~bits : bits | 0x80000000u;
    return static_cast<Key>(ordered) << 32 | static_cast<uint32_t>(~index);
}

__device__ __forceinline__ float key_score(Key key) {
    const uint32_t ordered = static_cast<uint32_t>(key >> 32);
    return __uint_as_float(ordered >> 31 ? ordered & 0x7fffffffu : ~ordered);
}

__device__ __forceinline__ int key_index(Key key) { return static_cast<int>(~static_cast<uint32_t>(key)); }

__host__ __device__ inline int power_of_two_from(int count) {
    int power = 1;
    while (power < count) power *= 2;
    return power;
}

// Loads several keys before using any, as a lone block has nothing else to hide the memory's latency behind.
template <typename Visit>
__device__ __forceinline__ void for_each_key(const Key* keys, int count, Visit visit) {
    constexpr int kAhead = 16;
    for (int first = threadIdx.x; first < count; first += kAhead * kBlock) {
        Key loaded[kAhead];
#pragma unroll
        for (int i = 0; i < kAhead; ++i) loaded[i] = first + i * kBlock < count ? keys[first + i * kBlock] : 0;
#pragma unroll
        for (int i = 0; i < kAhead; ++i) {
            if (loaded[i]) visit(loaded[i]);
        }
    }
}

// Copies up to `limit` of the keys that reach `lowest`, in no order. Returns how many reach it.
static __device__ int gather(const Key* keys, int count, Key lowest, int limit, Key* out) {
    __shared__ int found;
    if (threadIdx.x == 0) found = 0;
    __syncthreads();
    for_each_key(keys, count, [&](Key key) {
        if (key < lowest) return;
        const int slot = atomicAdd(&found, 1);
        if (slot < limit) out[slot] = key;
    });
    __syncthreads();
    const int total = found;
    __syncthreads();
    return total;
}

// The value that exactly `wanted` keys reach, found a byte at a time. More than `wanted` keys must be present.
static __device__ Key cutoff(const Key* keys, int count, int wanted) {
    __shared__ int histogram[256];
    __shared__ int chosen, above, within;
    Key prefix = 0;
    for (int shift = 56; shift >= 0; shift -= 8) {
        if (threadIdx.x < 256) histogram[threadIdx.x] = 0;
        __syncthreads();
        for_each_key(keys, count, [&](Key key) {
            const Key digit = (key ^ prefix) >> shift;
            if (digit < 256) atomicAdd(&histogram[digit], 1);
        });
        __syncthreads();
        if (threadIdx.x < 256 && histogram[threadIdx.x]) {
            int higher = 0;
            for (int digit = threadIdx.x + 1; digit < 256; ++digit) higher += histogram[digit];
            if (higher < wanted && wanted <= higher + histogram[threadIdx.x]) {
                chosen = threadIdx.x;
                above = higher;
                within = histogram[threadIdx.x];
            }
        }
        __syncthreads();
        prefix |= static_cast<Key>(chosen) << shift;
        wanted -= above;
        const bool exact = wanted == within;
        __syncthreads();  // the compiler may read those three in one load that takes in the histogram's end
        if (exact) break;
    }
    return prefix;
}

// Leaves the best `limit` keys in `best`, in no order. Returns how many keys there were, which may be more.
static __device__ int select_best(const Key* keys, int count, int limit, Key* best) {
    const int present = gather(keys, count, 1, limit, best);
    if (present > limit) gather(keys, count, cutoff(keys, count, limit), limit, best);
    return present;
}

// A bitonic sort, best first. `keys` has room for `count` rounded up to a power of two.
static __device__ void sort_keys(Key* keys, int count) {
    const int padded = power_of_two_from(count);
    for (int i = count + threadIdx.x; i < padded; i += kBlock) keys[i] = 0;
    __syncthreads();
    for (int run = 2; run <= padded; run *= 2) {
        for (int gap = run / 2; gap > 0; gap /= 2) {
            for (int pair = threadIdx.x; pair < padded / 2; pair += kBlock) {
                const int i = 2 * pair - (pair & (gap - 1));
                const Key first = keys[i], second = keys[i + gap];
                if ((first < second) == ((i & run) == 0)) {
                    keys[i] = second;
                    keys[i + gap] = first;
                }
            }
            __syncthreads();
        }
    }
}

}  // namespace build_engine
