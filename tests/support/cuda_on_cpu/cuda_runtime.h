// A stand-in for a GPU, so that the kernels' own source runs where there is none. Blocks run one after another.
// Each thread of a block is a coroutine that runs from barrier to barrier, in an order shuffled every time, so a
// missing barrier shows as a wrong result.
#pragma once

#include <ucontext.h>

#include <algorithm>
#include <cstring>
#include <functional>
#include <numeric>
#include <random>
#include <vector>

#include "cuda_runtime_api.h"

#define __host__
#define __device__
#define __global__
#define __forceinline__ inline
#define __launch_bounds__(...)
#define __shared__ static

struct dim3 {
    unsigned x, y;
    dim3(unsigned x = 1, unsigned y = 1) : x(x), y(y) {}
};

using std::max;
using std::min;

inline dim3 threadIdx, blockIdx;
inline ucontext_t scheduler, coroutines[1024];
inline std::function<void()> kernel_body;
inline bool finished[1024];

inline void __syncthreads() { swapcontext(&coroutines[threadIdx.x], &scheduler); }
inline int __ffs(int bits) { return __builtin_ffs(bits); }
inline int __popc(unsigned bits) { return __builtin_popcount(bits); }
inline unsigned __float_as_uint(float value) { return __builtin_bit_cast(unsigned, value); }
inline float __uint_as_float(unsigned bits) { return __builtin_bit_cast(float, bits); }
inline int atomicAdd(int* at, int value) { return (*at += value) - value; }
inline void atomicMin(int* at, int value) { *at = min(*at, value); }
inline void atomicOr(unsigned* at, unsigned bits) { *at |= bits; }
inline void atomicAnd(unsigned* at, unsigned bits) { *at &= bits; }

inline void run_thread() {
    kernel_body();
    finished[threadIdx.x] = true;
}

inline void run_block(unsigned threads) {
    static char stacks[1024][32768];
    static std::minstd_rand random;
    std::vector<unsigned> running(threads);
    std::iota(running.begin(), running.end(), 0);
    for (unsigned thread : running) {
        getcontext(&coroutines[thread]);
        coroutines[thread].uc_stack = {stacks[thread], 0, sizeof stacks[thread]};
        coroutines[thread].uc_link = &scheduler;
        makecontext(&coroutines[thread], run_thread, 0);
        finished[thread] = false;
    }
    while (!running.empty()) {
        std::shuffle(running.begin(), running.end(), random);
        for (unsigned thread : running) {
            threadIdx.x = thread;
            swapcontext(&scheduler, &coroutines[thread]);
        }
        std::erase_if(running, [](unsigned thread) { return finished[thread]; });
    }
}

template <typename Arguments>
cudaError_t launch_on_cpu(void (*kernel)(Arguments), dim3 grid, dim3 block, void** arguments, size_t, cudaStream_t) {
    if (!grid.x || !grid.y || grid.y > 65535 || block.x > 1024) return cudaErrorInvalidConfiguration;
    kernel_body = [&] { kernel(*static_cast<Arguments*>(arguments[0])); };
    for (blockIdx.y = 0; blockIdx.y < grid.y; ++blockIdx.y) {
        for (blockIdx.x = 0; blockIdx.x < grid.x; ++blockIdx.x) run_block(block.x);
    }
    return cudaSuccess;
}

// CUDA's takes the kernel untyped. `Arguments` is that of the one caller, in kernels/launch.cuh.
#define cudaLaunchKernel(kernel, ...) launch_on_cpu(reinterpret_cast<void (*)(Arguments)>(kernel), __VA_ARGS__)
