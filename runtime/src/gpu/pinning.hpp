// Pins the caller's host memory where it lies, and tells what CUDA knows of an address.
#pragma once

#include "gpu/cuda.hpp"

namespace trtbuild {

struct Allocation {
    unsigned type = 0;            // a CUmemorytype, or 0 for memory that CUDA does not know
    std::size_t room = SIZE_MAX;  // from the address to the allocation's end, where CUDA tells it
    bool isManaged = false;

    static Allocation at(const void* address);
};

// Keeps the range pinned. Null if it cannot be, as on a Jetson Nano or TX2, or where it overlaps another in part.
std::shared_ptr<const void> pin(const void* start, std::size_t size, CUcontext context);

}  // namespace trtbuild
