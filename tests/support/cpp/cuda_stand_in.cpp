// libcuda.so.1 on the CPU. Work runs only when something that depends on it is awaited, so a missing wait shows.
#include <cuda.h>

#include <cstdlib>
#include <cstring>
#include <deque>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <vector>

using Work = std::function<void()>;

struct Queue {
    std::deque<Work> waiting;
    std::size_t added = 0, run = 0;

    void runUntil(std::size_t count) {
        for (; run < count; ++run) {
            const Work next = waiting.front();
            waiting.pop_front();
            next();
        }
    }
};

struct CUgraph_st {
    std::vector<Work> steps;
};
struct CUgraphExec_st : CUgraph_st {};
struct CUstream_st {
    std::shared_ptr<Queue> queue = std::make_shared<Queue>();
    CUgraph recording = nullptr;
};
struct CUevent_st {
    std::shared_ptr<Queue> queue;
    std::size_t after = 0;
};
struct CUarray_st {
    CUDA_ARRAY3D_DESCRIPTOR shape;
    std::vector<char> bytes;
};

namespace {

struct Range {
    std::size_t size;
    CUmemorytype type;
};

std::recursive_mutex lock;
std::map<CUdeviceptr, Range> known;
CUstream_st defaultStream;
thread_local std::vector<CUcontext> contexts;

char* at(CUdeviceptr address) { return reinterpret_cast<char*>(address); }
CUdeviceptr of(const void* pointer) { return reinterpret_cast<CUdeviceptr>(pointer); }
CUstream_st& streamOf(CUstream stream) { return stream ? *stream : defaultStream; }

// Every call but the first few needs a current context, as in CUDA.
CUresult call(const Work& work) {
    const std::lock_guard<std::recursive_mutex> held(lock);
    if (contexts.empty()) return CUDA_ERROR_INVALID_CONTEXT;
    work();
    return CUDA_SUCCESS;
}

CUresult later(CUstream stream, const Work& work) {
    return call([&] {
        CUstream_st& to = streamOf(stream);
        if (to.recording) return to.recording->steps.push_back(work);
        to.queue->waiting.push_back(work);
        ++to.queue->added;
    });
}

CUresult allocate(void* to, std::size_t size, CUmemorytype type) {
    return call([&] {
        void*& memory = *static_cast<void**>(to);
        if (posix_memalign(&memory, 256, size)) std::abort();
        known[of(std::memset(memory, 0xA5, size))] = {size, type};
    });
}

}  // namespace

// For the stand-in for TensorRT.
CUresult standInLaunch(CUstream stream, const Work& work) { return later(stream, work); }

CUresult cuInit(unsigned) { return CUDA_SUCCESS; }
CUresult cuGetErrorString(CUresult, const char** text) { return *text = "from the stand-in", CUDA_SUCCESS; }
CUresult cuDeviceGet(CUdevice* device, int ordinal) {
    return *device = 0, ordinal ? CUDA_ERROR_INVALID_DEVICE : CUDA_SUCCESS;
}
CUresult cuDeviceGetAttribute(int* value, CUdevice_attribute which, CUdevice) {
    *value = which == CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR   ? 8
             : which == CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR ? 7
                                                                     : 0;
    return CUDA_SUCCESS;
}
CUresult cuDevicePrimaryCtxRetain(CUcontext* context, CUdevice) {
    return *context = reinterpret_cast<CUcontext>(&lock), CUDA_SUCCESS;
}
CUresult cuCtxGetCurrent(CUcontext* context) {
    return *context = contexts.empty() ? nullptr : contexts.back(), CUDA_SUCCESS;
}
CUresult cuCtxGetDevice(CUdevice* device) {
    return call([&] { *device = 0; });
}
CUresult cuCtxPushCurrent(CUcontext context) { return contexts.push_back(context), CUDA_SUCCESS; }
CUresult cuCtxPopCurrent(CUcontext*) {
    return call([] { contexts.pop_back(); });
}

CUresult cuMemAlloc(CUdeviceptr* to, size_t size) { return allocate(to, size, CU_MEMORYTYPE_DEVICE); }
CUresult cuMemHostAlloc(void** to, size_t size, unsigned) { return allocate(to, size, CU_MEMORYTYPE_HOST); }
CUresult cuMemFree(CUdeviceptr address) {
    return call([&] { known.erase(address), std::free(at(address)); });
}
CUresult cuMemFreeHost(void* memory) { return cuMemFree(of(memory)); }
CUresult cuMemHostRegister(void* start, size_t size, unsigned) {
    return call([&] { known[of(start)] = {size, CU_MEMORYTYPE_HOST}; });
}
CUresult cuMemHostUnregister(void* start) {
    return call([&] { known.erase(of(start)); });
}
CUresult cuMemHostGetDevicePointer(CUdeviceptr* to, void* host, unsigned) {
    return call([&] { *to = of(host); });
}
CUresult cuPointerGetAttributes(unsigned count, CUpointer_attribute* wanted, void** answers, CUdeviceptr address) {
    return call([&] {
        auto found = known.upper_bound(address);
        if (found == known.begin() || (--found, address >= found->first + found->second.size)) return;
        for (unsigned i = 0; i < count; ++i) {
            if (wanted[i] == CU_POINTER_ATTRIBUTE_MEMORY_TYPE) *static_cast<unsigned*>(answers[i]) = found->second.type;
            if (wanted[i] == CU_POINTER_ATTRIBUTE_RANGE_START_ADDR)
                *static_cast<CUdeviceptr*>(answers[i]) = found->first;
            if (wanted[i] == CU_POINTER_ATTRIBUTE_RANGE_SIZE) *static_cast<size_t*>(answers[i]) = found->second.size;
        }
    });
}

CUresult cuArray3DCreate(CUarray* to, const CUDA_ARRAY3D_DESCRIPTOR* shape) {
    return call(
        [&] { *to = new CUarray_st{*shape, std::vector<char>(shape->Width * shape->NumChannels * shape->Height)}; });
}
CUresult cuArray3DGetDescriptor(CUDA_ARRAY3D_DESCRIPTOR* to, CUarray array) {
    return call([&] { *to = array->shape; });
}
CUresult cuArrayDestroy(CUarray array) {
    return call([&] { delete array; });
}

CUresult cuMemcpyDtoDAsync(CUdeviceptr to, CUdeviceptr from, size_t size, CUstream stream) {
    return later(stream, [=] { std::memcpy(at(to), at(from), size); });
}
CUresult cuMemsetD8Async(CUdeviceptr to, unsigned char byte, size_t size, CUstream stream) {
    return later(stream, [=] { std::memset(at(to), byte, size); });
}
CUresult cuMemcpyHtoDAsync(CUdeviceptr to, const void* from, size_t size, CUstream stream) {
    return cuMemcpyDtoDAsync(to, of(from), size, stream);
}
CUresult cuMemcpyDtoHAsync(void* to, CUdeviceptr from, size_t size, CUstream stream) {
    return cuMemcpyDtoDAsync(of(to), from, size, stream);
}
CUresult cuMemcpy2DAsync(const CUDA_MEMCPY2D* given, CUstream stream) {
    const auto row = [](CUmemorytype type, const void* host, CUdeviceptr device, CUarray array, size_t pitch,
                        size_t y) {
        if (type == CU_MEMORYTYPE_ARRAY) return &array->bytes[y * array->shape.Width * array->shape.NumChannels];
        return at(type == CU_MEMORYTYPE_HOST ? of(host) : device) + y * pitch;
    };
    return later(stream, [row, c = *given] {
        for (size_t y = 0; y < c.Height; ++y) {
            std::memcpy(row(c.dstMemoryType, c.dstHost, c.dstDevice, c.dstArray, c.dstPitch, y),
                        row(c.srcMemoryType, c.srcHost, c.srcDevice, c.srcArray, c.srcPitch, y), c.WidthInBytes);
        }
    });
}

CUresult cuStreamCreate(CUstream* to, unsigned) {
    return call([&] { *to = new CUstream_st; });
}
CUresult cuStreamDestroy(CUstream stream) {
    return call([&] { delete stream; });
}
CUresult cuStreamSynchronize(CUstream stream) {
    return call([&] { streamOf(stream).queue->runUntil(streamOf(stream).queue->added); });
}
CUresult cuStreamWaitEvent(CUstream stream, CUevent event, unsigned) {
    return later(stream, [then = *event]() mutable { cuEventSynchronize(&then); });
}
CUresult cuEventCreate(CUevent* to, unsigned) {
    return call([&] { *to = new CUevent_st; });
}
CUresult cuEventDestroy(CUevent event) {
    return call([&] { delete event; });
}
CUresult cuEventRecord(CUevent event, CUstream stream) {
    return call([&] { *event = {streamOf(stream).queue, streamOf(stream).queue->added}; });
}
CUresult cuEventQuery(CUevent event) {
    return event->queue && event->queue->run < event->after ? CUDA_ERROR_NOT_READY : CUDA_SUCCESS;
}
CUresult cuEventSynchronize(CUevent event) {
    return call([&] {
        if (event->queue) event->queue->runUntil(event->after);
    });
}

CUresult cuStreamBeginCapture(CUstream stream, CUstreamCaptureMode) {
    return call([&] { stream->recording = new CUgraph_st; });
}
CUresult cuStreamEndCapture(CUstream stream, CUgraph* to) {
    return call([&] { *to = stream->recording, stream->recording = nullptr; });
}
CUresult cuGraphInstantiateWithFlags(CUgraphExec* to, CUgraph graph, unsigned long long) {
    return call([&] { (*to = new CUgraphExec_st)->steps = graph->steps; });
}
CUresult cuGraphDestroy(CUgraph graph) {
    return call([&] { delete graph; });
}
CUresult cuGraphExecDestroy(CUgraphExec graph) {
    return call([&] { delete graph; });
}
CUresult cuGraphLaunch(CUgraphExec graph, CUstream stream) {
    return later(stream, [steps = graph->steps] {
        for (const Work& step : steps) step();
    });
}
