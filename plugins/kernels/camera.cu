// A camera's frame to a network's input in one launch. Only the pixels that the resize samples are ever converted.
#include "kernels/kernels.h"
#include "kernels/launch.cuh"

namespace build_engine {

struct CameraArguments {
    BeCamera job;
    const uint8_t* frames;
    float* images;
};

struct FrameTap {
    int before, after;
    float weight;
};

struct Levels {
    float value[3];
};

constexpr int kCameraBlock = 256;

// Pixel centres line up, as in OpenCV. Whole numbers keep the position exact at any frame size.
static __device__ __forceinline__ FrameTap frame_tap(int position, int scaled, int original) {
    const int numerator = max((2 * position + 1) * original - scaled, 0), denominator = 2 * scaled;
    const int before = numerator / denominator;
    const float weight = static_cast<float>(numerator % denominator) / static_cast<float>(denominator);
    return FrameTap{before, min(before + 1, original - 1), weight};
}

static __device__ __forceinline__ Levels read_pixel(const BeCamera& job, const uint8_t* frame, int x, int y) {
    const uint8_t* row = frame + y * job.pitch;
    const uint8_t *first, *second, *third;
    if (job.layout == BE_NV12) {
        first = row + x;
        second = frame + (job.height + y / 2) * job.pitch + x / 2 * 2;
        third = second + 1;
    } else if (job.layout == BE_YUYV) {
        first = row + 2 * x;
        second = row + x / 2 * 4 + 1;
        third = second + 2;
    } else {
        first = row + x * (job.layout == BE_RGBA ? 4 : 3);
        second = first + 1;
        third = first + 2;
    }
    const float a = *first, b = *second, c = *third;
    Levels levels;
#pragma unroll
    for (int i = 0; i < 3; ++i) {
        const float level = job.colour[i][0] * a + job.colour[i][1] * b + job.colour[i][2] * c + job.colour[i][3];
        levels.value[i] = fminf(fmaxf(level, 0.0f), 255.0f);
    }
    return levels;
}

static __device__ __forceinline__ Levels blend(const Levels& from, const Levels& to, float weight) {
    Levels levels;
#pragma unroll
    for (int i = 0; i < 3; ++i) levels.value[i] = from.value[i] + (to.value[i] - from.value[i]) * weight;
    return levels;
}

static __global__ void prepare_frame(CameraArguments in) {
    const BeCamera& job = in.job;
    const int area = job.output_height * job.output_width, index = blockIdx.x * kCameraBlock + threadIdx.x;
    if (index >= area) return;
    const size_t image = blockIdx.y;
    const int column = index % job.output_width - job.left, row = index / job.output_width - job.top;
    Levels levels = {{job.fill[0], job.fill[1], job.fill[2]}};
    if (column >= 0 && column < job.window_width && row >= 0 && row < job.window_height) {
        const int frame_rows = job.layout == BE_NV12 ? job.height / 2 * 3 : job.height;
        const uint8_t* frame = in.frames + image * frame_rows * job.pitch;
        const FrameTap x = frame_tap(column, job.window_width, job.width);
        const FrameTap y = frame_tap(row, job.window_height, job.height);
        levels = blend(
            blend(read_pixel(job, frame, x.before, y.before), read_pixel(job, frame, x.after, y.before), x.weight),
            blend(read_pixel(job, frame, x.before, y.after), read_pixel(job, frame, x.after, y.after), x.weight),
            y.weight);
    }
#pragma unroll
    for (int i = 0; i < 3; ++i) {
        in.images[(image * 3 + i) * area + index] = levels.value[i] * job.scale[i] + job.offset[i];
    }
}

}  // namespace build_engine

using namespace build_engine;

cudaError_t be_camera(const BeCamera* job, const uint8_t* frames, float* images, cudaStream_t stream) {
    const dim3 grid(blocks_for(static_cast<size_t>(job->output_height) * job->output_width, kCameraBlock), job->batch);
    return launch(prepare_frame, grid, dim3(kCameraBlock), stream, CameraArguments{*job, frames, images});
}
