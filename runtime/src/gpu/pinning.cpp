#include "gpu/pinning.hpp"

#include <map>
#include <mutex>

namespace trtbuild {
namespace {

// CUDA registers a range once in a process, while several frames and engines may borrow it.
struct Pins {
    struct Range {
        std::size_t size, users;
    };

    std::mutex lock;
    std::map<CUdeviceptr, Range> ranges;
};

Pins& pins() {
    static Pins* const all = new Pins;
    return *all;
}

void unpin(CUdeviceptr start, CUcontext context) {
    const std::lock_guard<std::mutex> held(pins().lock);
    if (--pins().ranges[start].users) return;
    pins().ranges.erase(start);
    const Current current(context);
    cuda().cuMemHostUnregister(asPointer(start));
}

}  // namespace

Allocation Allocation::at(const void* address) {
    // Unlike its namesake for one attribute, this call does not fail for unknown memory, which sanitizers would report.
    CUpointer_attribute wanted[] = {CU_POINTER_ATTRIBUTE_MEMORY_TYPE, CU_POINTER_ATTRIBUTE_IS_MANAGED,
                                    CU_POINTER_ATTRIBUTE_RANGE_START_ADDR, CU_POINTER_ATTRIBUTE_RANGE_SIZE};
    Allocation found;
    unsigned managed = 0;
    CUdeviceptr start = 0;
    std::size_t size = 0;
    void* answers[] = {&found.type, &managed, &start, &size};
    if (cuda().cuPointerGetAttributes(4, wanted, answers, asAddress(address)) != CUDA_SUCCESS) return {};
    found.isManaged = managed != 0;
    if (start <= asAddress(address) && asAddress(address) < start + size)
        found.room = start + size - asAddress(address);
    return found;
}

std::shared_ptr<const void> pin(const void* start, std::size_t size, CUcontext context) {
    CUdeviceptr first = asAddress(start);
    {
        const std::lock_guard<std::mutex> held(pins().lock);
        auto& ranges = pins().ranges;
        auto last = ranges.lower_bound(first + size);
        if (last != ranges.begin() && (--last, last->first + last->second.size > first)) {
            if (last->first > first || last->first + last->second.size < first + size) return nullptr;
            first = last->first;
            ++last->second.users;
        } else {
            const Allocation known = Allocation::at(start);
            if (known.type) return known.room < size ? nullptr : std::shared_ptr<const void>(start, [](const void*) {});
            const unsigned flags = CU_MEMHOSTREGISTER_PORTABLE | CU_MEMHOSTREGISTER_DEVICEMAP;
            if (cuda().cuMemHostRegister(asPointer(first), size, flags) != CUDA_SUCCESS) return nullptr;
            ranges[first] = {size, 1};
        }
    }
    return std::shared_ptr<const void>(start, [first, context](const void*) { unpin(first, context); });
}

}  // namespace trtbuild
