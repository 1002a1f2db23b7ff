// Bilinear crops of a feature map, one thread per output value.
#include "kernels/kernels.h"
#include "kernels/launch.cuh"

namespace build_engine {

struct CropArguments {
    BeCropAndResize job;
    float* crops;
};

struct CropTap {
    int before, after;
    float weight;
};

constexpr int kCropBlock = 256;

// fmaxf drops a NaN, so no box can lead outside the map.
static __device__ __forceinline__ CropTap crop_tap(float low, float high, int step, int steps, int pixels, int cells) {
    const float along = steps > 1 ? static_cast<float>(step) / static_cast<float>(steps - 1) : 0.5f;
    const float last = static_cast<float>(cells - 1);
    const float position = fminf(fmaxf((low + (high - low) * along) / static_cast<float>(pixels) * last, 0.0f), last);
    const int before = min(static_cast<int>(position), cells - 1);
    return CropTap{before, min(before + 1, cells - 1), position - static_cast<float>(before)};
}

static __global__ void crop_and_resize(CropArguments in) {
    const BeCropAndResize& job = in.job;
    const int area = job.crop_height * job.crop_width, values = job.box_count * job.channels * area;
    const int index = blockIdx.x * kCropBlock + threadIdx.x;
    if (index >= values) return;
    const size_t image = blockIdx.y;
    const int row = index % area / job.crop_width, column = index % job.crop_width;
    const float* box = job.boxes + (image * job.box_count + index / area / job.channels) * 4;
    const CropTap x = crop_tap(box[0], box[2], column, job.crop_width, job.input_width, job.columns);
    const CropTap y = crop_tap(box[1], box[3], row, job.crop_height, job.input_height, job.rows);
    const float* map = job.features + (image * job.channels + index / area % job.channels) * job.rows * job.columns;
    const float *upper = map + y.before * job.columns, *lower = map + y.after * job.columns;
    const float top = upper[x.before] + (upper[x.after] - upper[x.before]) * x.weight;
    const float bottom = lower[x.before] + (lower[x.after] - lower[x.before]) * x.weight;
    in.crops[image * values + index] = top + (bottom - top) * y.weight;
}

}  // namespace build_engine

using namespace build_engine;

cudaError_t be_crop_and_resize(const BeCropAndResize* job, float* crops, cudaStream_t stream) {
    const size_t values = static_cast<size_t>(job->box_count) * job->channels * job->crop_height * job->crop_width;
    const dim3 grid(blocks_for(values, kCropBlock), job->batch);
    return launch(crop_and_resize, grid, dim3(kCropBlock), stream, CropArguments{*job, crops});
}
