#include <algorithm>

#include "operators/operator.h"

namespace build_engine {
namespace {

struct PixelFormat {
    const char* name;
    BePixelLayout layout;
    int bytes_per_pixel, width_step, height_step;
};

constexpr PixelFormat kFormats[] = {
    {"rgb", BE_RGB, 3, 1, 1}, {"rgba", BE_RGBA, 4, 1, 1}, {"nv12", BE_NV12, 1, 2, 2}, {"yuyv", BE_YUYV, 2, 2, 1}};

class Camera : public Operator {
public:
    explicit Camera(const Attributes& attributes) {
        const std::string name = attributes.text("layout");
        const auto named = [&](const PixelFormat& each) { return name == each.name; };
        const PixelFormat* format = std::find_if(std::begin(kFormats), std::end(kFormats), named);
        require(format != std::end(kFormats), "attribute 'layout' is not rgb, rgba, nv12 or yuyv");
        const auto frame = attributes.integers("frame_size", 2, 1, kMaxSide);
        const auto output = attributes.integers("output_size", 2, 1, kMaxSide);
        const auto window = attributes.integers("window", 4, -2 * kMaxSide, 2 * kMaxSide);
        require(frame[0] % format->height_step == 0 && frame[1] % format->width_step == 0,
            "attribute 'frame_size' is odd, and this layout shares colour between pairs of pixels");
        require(window[2] > 0 && window[3] > 0, "attribute 'window' has no area");
        job_.layout = format->layout;
        job_.height = frame[0];
        job_.width = frame[1];
        job_.pitch = attributes.integer("pitch", frame[1] * format->bytes_per_pixel, 4 * kMaxSide);
        require(job_.pitch % 4 == 0, "attribute 'pitch' is not a multiple of 4");
        job_.output_height = output[0];
        job_.output_width = output[1];
        job_.left = window[0];
        job_.top = window[1];
        job_.window_width = window[2];
        job_.window_height = window[3];
        const auto colour = attributes.floats("colour", 12);
        for (int i = 0; i < 3; ++i) std::copy_n(&colour[4 * i], 4, job_.colour[i]);
        std::copy_n(attributes.floats("fill", 3).begin(), 3, job_.fill);
        std::copy_n(attributes.floats("scale", 3).begin(), 3, job_.scale);
        std::copy_n(attributes.floats("offset", 3).begin(), 3, job_.offset);

        // TensorRT gives a plugin no uint8 tensor, so the frame's bytes arrive four to a word.
        const int rows = job_.layout == BE_NV12 ? job_.height / 2 * 3 : job_.height;
        inputs = {{Kind::kInt32, {3, {kOpen, rows, job_.pitch / 4}}}};
        outputs = {{Kind::kFloat32, {kBatch, fixed(3), fixed(output[0]), fixed(output[1])}}};
    }

    cudaError_t run(
        const Shape* shapes, const void* const* in, void* const* out, void*, cudaStream_t stream) const override {
        BeCamera job = job_;
        job.batch = shapes[0][0];
        return be_camera(&job, static_cast<const uint8_t*>(in[0]), static_cast<float*>(out[0]), stream);
    }

private:
    BeCamera job_ = {};
};

}  // namespace

OperatorType camera_type() {
    return {"BuildEngineCamera", "1",
        {
            {"colour", Kind::kFloat32},
            {"fill", Kind::kFloat32},
            {"frame_size", Kind::kInt32},
            {"layout", Kind::kText},
            {"offset", Kind::kFloat32},
            {"output_size", Kind::kInt32},
            {"pitch", Kind::kInt32},
            {"scale", Kind::kFloat32},
            {"window", Kind::kInt32},
        },
        make_operator<Camera>};
}

}  // namespace build_engine
