// Steps two contexts of an engine with state, in every way that there is to run them.
#include "buffers.hpp"

using namespace trtbuild;

// BUNDLE FRAMES: the file has float frames for the engine's one input. Writes the answers to answers.bin.
void streams(const std::vector<std::string>& words) {
    const Engine engine(words.at(1));
    const Tensor& input = engine.inputs().at(0);
    const std::string data = readFile(words.at(2));
    const std::size_t count = data.size() / input.bytes();
    CUdeviceptr memory = 0;
    CUDA(cuMemAlloc(&memory, data.size()));
    CUDA(cuMemcpyHtoDAsync(memory, data.data(), data.size(), nullptr));
    CUDA(cuStreamSynchronize(nullptr));
    {
        std::vector<Frame> frames;
        for (std::size_t step = 0; step < count; ++step) {
            const Plane plane = Plane::device(reinterpret_cast<void*>(memory + step * input.bytes()));
            frames.push_back(engine.borrow(input.name, input.type, input.shape, plane));
        }
        Context first = engine.context();
        Context second = engine.context();
        std::vector<std::string> answers;
        for (std::size_t step = 0; step < count; ++step) {
            answers.push_back(bytesOf(first.infer(frames[step])));
            second.infer(frames[count - 1 - step]);
        }
        expect(first.replayed(), "a replayed graph");

        // Twice through, with the reset between them while frames are in flight.
        std::size_t collected = 0;
        const auto collect = [&] {
            expect(bytesOf(second.collect()) == answers[collected++ % count], "the same answers with frames in flight");
        };
        for (std::size_t step = 0; step < 2 * count; ++step) {
            if (second.full()) collect();
            if (step % count == 0) second.reset();
            second.submit(frames[step % count]);
        }
        while (second.pending()) collect();

        first.reset();
        first.submit(frames[0]);
        expect(bytesOf(first.infer(frames[1])) == answers[1], "infer to follow a frame in flight");
        expect(bytesOf(first.collect()) == answers[0], "that frame's own answer");

        std::ofstream file("answers.bin", std::ios::binary);
        for (const std::string& answer : answers) file << answer;
    }
    CUDA(cuMemFree(memory));
}
