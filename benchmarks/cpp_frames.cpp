// For cpp.py:  cpp_frames time|soak BUNDLE FRAMES COUNT. Prints lines of JSON.
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <chrono>
#include <cstdio>

#include "buffers.hpp"

using namespace trtbuild;
using Clock = std::chrono::steady_clock;

static std::atomic<long> allocations{0};

[[gnu::noinline]] void* operator new(std::size_t size) { return ++allocations, std::malloc(size); }
[[gnu::noinline]] void operator delete(void* memory) noexcept { std::free(memory); }
[[gnu::noinline]] void operator delete(void* memory, std::size_t) noexcept { std::free(memory); }

namespace {

double microsecondsSince(Clock::time_point start) {
    return std::chrono::duration<double, std::micro>(Clock::now() - start).count();
}

double percentile(std::vector<double> values, std::size_t rank) {
    std::sort(values.begin(), values.end());
    return values[values.size() * rank / 100];
}

void runInFlight(Context& context, const Ring& ring, int count) {
    for (int i = 0; i < count; ++i) {
        if (context.full()) context.collect();
        context.submit(ring.frames[i % ring.frames.size()]);
    }
    while (context.pending()) context.collect();
}

// The GPU's time is between two events around a run that waits behind another, so that it holds no launch delay.
void timeKind(const Engine& engine, const std::string& kind, const std::string& video, int count) {
    const Ring ring(engine, kind, video);
    Context context = engine.context();
    CUstream stream = nullptr;
    CUevent before = nullptr, after = nullptr;
    CUDA(cuStreamCreate(&stream, CU_STREAM_NON_BLOCKING));
    for (CUevent* event : {&before, &after}) CUDA(cuEventCreate(event, 0));
    std::vector<double> calls, gpu, queueing;
    for (int i = -50; i < count; ++i) {
        const Frame& frame = ring.frames[static_cast<std::size_t>(i + 50) % ring.frames.size()];
        const auto start = Clock::now();
        context.enqueue(frame, stream);
        const double queued = microsecondsSince(start);
        context.wait();
        const double call = microsecondsSince(start);
        context.enqueue(frame, stream);
        CUDA(cuEventRecord(before, stream));
        context.enqueue(frame, stream);
        CUDA(cuEventRecord(after, stream));
        CUDA(cuEventSynchronize(after));
        context.wait();
        float milliseconds = 0;
        CUDA(cuEventElapsedTime(&milliseconds, before, after));
        if (i >= 0) calls.push_back(call), queueing.push_back(queued), gpu.push_back(milliseconds * 1000);
    }
    runInFlight(context, ring, 50);
    const auto start = Clock::now();
    runInFlight(context, ring, count);
    std::printf(R"({"kind": "%s", "call": %.1f, "p99": %.1f, "gpu": %.1f, "enqueue": %.1f, "in_flight": %.1f})"
                "\n",
                kind.c_str(), percentile(calls, 50), percentile(calls, 99), percentile(gpu, 50),
                percentile(queueing, 50), microsecondsSince(start) / count);
}

long residentBytes() {
    long size = 0, resident = 0;
    std::ifstream("/proc/self/statm") >> size >> resident;
    return resident * sysconf(_SC_PAGESIZE);
}

long freeOnGpu() {
    std::size_t free = 0, total = 0;
    CUDA(cuMemGetInfo(&free, &total));
    return static_cast<long>(free);
}

// Half of the frames one by one, and half in flight.
void soak(const Engine& engine, const std::string& video, int count) {
    const Ring ring(engine, "device planes", video);
    Context context = engine.context();
    const auto run = [&](int frames) {
        for (int i = 0; i < frames / 2; ++i) context.infer(ring.frames[i % ring.frames.size()]);
        runInFlight(context, ring, frames / 2);
    };
    run(2000);
    const std::string first = bytesOf(context.infer(ring.frames[0]));
    const long gpu = freeOnGpu(), host = (residentBytes(), residentBytes()), before = allocations;
    run(count);
    const long allocated = allocations - before;
    std::printf(R"({"host": %ld, "gpu": %ld, "allocations": %ld})"
                "\n",
                residentBytes() - host, gpu - freeOnGpu(), allocated);
    expect(bytesOf(context.infer(ring.frames[0])) == first, "the same answer at the end");
}

}  // namespace

int main(int, char** words) {
    useFirstGpu();
    const Engine engine(words[2]);
    const std::string video = readFile(words[3]);
    const int count = std::atoi(words[4]);
    if (std::string(words[1]) == "soak") return soak(engine, video, count), 0;
    for (const char* kind : {"host whole", "host planes", "device whole", "device planes", "arrays"}) {
        timeKind(engine, kind, video, count);
    }
}
