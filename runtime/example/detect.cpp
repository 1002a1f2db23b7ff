// Prints the objects in each frame of a raw NV12 video:  detect BUNDLE FRAMES.nv12 [KEY.pub]
#include <cstdio>
#include <fstream>
#include <trtbuild/runtime.hpp>

int main(int argc, char** argv) try {
    if (argc < 3) return std::fputs("usage: detect BUNDLE FRAMES.nv12 [KEY.pub]\n", stderr), 2;
    trtbuild::Options options;
    if (argc > 3) options.key = argv[3];
    const trtbuild::Engine engine(argv[1], options);  // verifies, loads plugins, deserializes
    trtbuild::Context context = engine.context();     // one for each thread

    // A camera's buffer: two planes, each with its own address and padded rows. It is registered once.
    const int width = engine.camera().width, height = engine.camera().height;
    const int pitch = (width + 255) / 256 * 256;
    std::vector<char> luma(pitch * height), chroma(pitch * height / 2);
    const trtbuild::Frame frame =
        engine.borrow({"nv12",
                       width,
                       height,
                       {trtbuild::Plane::host(luma.data(), pitch), trtbuild::Plane::host(chroma.data(), pitch)}});

    std::ifstream video(argv[2], std::ios::binary);
    if (!video) return std::perror(argv[2]), 2;
    for (int number = 0; video.peek() != EOF; ++number) {
        for (int row = 0; row < height; ++row) video.read(&luma[row * pitch], width);
        for (int row = 0; row < height / 2; ++row) video.read(&chroma[row * pitch], width);
        if (!video) return std::fprintf(stderr, "frame %d is not a whole %dx%d frame\n", number, width, height), 2;

        context.enqueue(frame, nullptr);  // returns at once; pass your own cudaStream_t
        for (const trtbuild::Detection found : context.wait().detections()) {
            std::printf("%d: %s %.3f at %.1f %.1f %.1f %.1f\n", number, found.label, found.score, found.box.x1,
                        found.box.y1, found.box.x2, found.box.y2);
        }
        std::fflush(stdout);
    }
} catch (const trtbuild::Error& error) {
    std::fprintf(stderr, "error: %s\n", error.what());  // with its cause and its fix
    return error.exitCode();
}
