// Launching a kernel, and dividing a workspace between its arrays.
#pragma once

#include <cuda_runtime.h>
#include <math.h>
#include <stddef.h>
#include <stdint.h>

namespace build_engine {

inline unsigned blocks_for(size_t items, unsigned threads) {
    return static_cast<unsigned>((items + threads - 1) / threads);
}

// Returns this launch's own status. The <<< >>> form would leave it mixed with the thread's earlier errors.
template <typename Arguments>
cudaError_t launch(void (*kernel)(Arguments), dim3 grid, dim3 block, cudaStream_t stream, Arguments arguments) {
    void* pointers[] = {&arguments};
    return cudaLaunchKernel(reinterpret_cast<const void*>(kernel), grid, block, pointers, 0, stream);
}

// With a null base it only measures, so the size asked for and the layout used cannot disagree.
class Workspace {
public:
    explicit Workspace(void* base) : base_(reinterpret_cast<uintptr_t>(base)) {}

    template <typename Item>
    Item* take(size_t count) {
        Item* items = reinterpret_cast<Item*>(base_ + size_);
        size_ += (count * sizeof(Item) + 255) / 256 * 256;
        return items;
    }

    size_t size() const { return size_; }

private:
    uintptr_t base_;
    size_t size_ = 0;
};

}  // namespace build_engine
