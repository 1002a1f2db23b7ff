// YOLO heads to detections in two launches.
//
// The best N (box, class) pairs all belong to the N boxes whose own best pair ranks highest. So the whole GPU scores
// each box once, and one block per image then looks at the classes of N boxes at most. That bounds the time and the
// workspace even when every pair passes the threshold.
#include "kernels/kernels.h"
#include "kernels/suppress.cuh"

namespace build_engine {

// What turns a box's class values into scores.
struct BoxWeight {
    float objectness, peak, softmax_sum;
};

struct YoloArguments {
    BeYoloDetect job;
    BeDetections out;
    int box_count;
    Key* box_keys;
    BoxWeight* weights;
    Key* pair_keys;
    Detection* kept;
};

// One anchor in one cell. Boxes are numbered by head, anchor, row and column.
struct YoloBox {
    BeYoloHead head;
    int anchor, cell, cells;
    const float* values;

    __device__ __forceinline__ float channel(int index) const { return values[index * cells]; }
};

constexpr int kScoreBlock = 128;

static __device__ __forceinline__ YoloBox locate(const BeYoloDetect& job, int image, int index) {
    int head = 0;
    for (; head < job.head_count - 1; ++head) {
        const int boxes = job.heads[head].anchors * job.heads[head].rows * job.heads[head].columns;
        if (index < boxes) break;
        index -= boxes;
    }
    YoloBox box;
    box.head = job.heads[head];
    box.cells = box.head.rows * box.head.columns;
    box.anchor = index / box.cells;
    box.cell = index % box.cells;
    const size_t plane = (static_cast<size_t>(image) * box.head.anchors + box.anchor) * (5 + job.classes);
    box.values = box.head.values + plane * box.cells + box.cell;
    return box;
}

// A head with new_coords has been through the logistic function already.
static __device__ __forceinline__ float activate(const YoloBox& box, float value) {
    return box.head.new_coords ? value : 1.0f / (1.0f + expf(-value));
}

// The cap keeps a box's area finite.
static __device__ __forceinline__ float growth(const YoloBox& box, float value) {
    return box.head.new_coords ? 4.0f * value * value : expf(fminf(value, 30.0f));
}

static __device__ __forceinline__ float score_of(const YoloBox& box, const BoxWeight& weight, float value) {
    const float share = box.head.softmax ? expf(value - weight.peak) / weight.softmax_sum : activate(box, value);
    return weight.objectness * share;
}

// A little below the lowest class value that can pass, which spares most classes an exp() and a division.
static __device__ __forceinline__ float hopeless_below(const YoloBox& box, const BoxWeight& weight, float threshold) {
    const float share = 0.99f * threshold / weight.objectness;
    if (box.head.new_coords) return share;
    if (!box.head.softmax) return logf(share / (1.0f - share));
    return logf(share * weight.softmax_sum) + weight.peak - 1e-6f * fabsf(weight.peak);
}

// Loads several values before using any: few threads get here, so nothing else hides the memory's latency.
template <typename Visit>
static __device__ __forceinline__ void for_each_class(const YoloBox& box, int classes, Visit visit) {
    constexpr int kAhead = 20;
    for (int first = 0; first < classes; first += kAhead) {
        float values[kAhead];
#pragma unroll
        for (int i = 0; i < kAhead; ++i) values[i] = box.channel(5 + min(first + i, classes - 1));
#pragma unroll
        for (int i = 0; i < kAhead; ++i) {
            if (first + i < classes) visit(first + i, values[i]);
        }
    }
}

static __global__ void score_boxes(YoloArguments in) {
    const int index = blockIdx.x * kScoreBlock + threadIdx.x, classes = in.job.classes;
    if (index >= in.box_count) return;
    const size_t slot = static_cast<size_t>(blockIdx.y) * in.box_count + index;
    const YoloBox box = locate(in.job, blockIdx.y, index);
    BoxWeight weight = {activate(box, box.channel(4)), -INFINITY, 0.0f};
    float score = 0.0f;
    if (weight.objectness > in.job.score) {
        for_each_class(box, classes, [&](int, float value) { weight.peak = fmaxf(weight.peak, value); });
        if (box.head.softmax) {
            for_each_class(box, classes, [&](int, float value) { weight.softmax_sum += expf(value - weight.peak); });
        }
        score = score_of(box, weight, weight.peak);
        in.weights[slot] = weight;
    }
    in.box_keys[slot] = score > in.job.score ? make_key(score, index) : 0;
}

static __device__ __forceinline__ Detection decode(const BeYoloDetect& job, int image, Key key) {
    const YoloBox box = locate(job, image, key_index(key) / job.classes);
    const float tx = box.channel(0), ty = box.channel(1), tw = box.channel(2), th = box.channel(3);
    const float scale = box.head.scale_xy, shift = 0.5f * (scale - 1.0f);
    const float x = (activate(box, tx) * scale - shift + static_cast<float>(box.cell % box.head.columns)) *
                    (static_cast<float>(job.input_width) / static_cast<float>(box.head.columns));
    const float y = (activate(box, ty) * scale - shift + static_cast<float>(box.cell / box.head.columns)) *
                    (static_cast<float>(job.input_height) / static_cast<float>(box.head.rows));
    const int anchor = box.head.first_anchor + box.anchor;
    const float half_width = growth(box, tw) * job.anchors[anchor][0] * 0.5f;
    const float half_height = growth(box, th) * job.anchors[anchor][1] * 0.5f;
    return Detection{
        x - half_width, y - half_height, x + half_width, y + half_height, key_score(key), key_index(key) % job.classes};
}

static __global__ void __launch_bounds__(kBlock, 1) pick_detections(YoloArguments in) {
    __shared__ Key best[BE_MAX_YOLO_CANDIDATES];
    __shared__ int pairs;
    if (threadIdx.x == 0) pairs = 0;
    const int image = blockIdx.x, classes = in.job.classes, limit = in.job.candidates, rows = in.job.max_detections;
    const size_t first_box = static_cast<size_t>(image) * in.box_count;
    const int boxes_passing = select_best(in.box_keys + first_box, in.box_count, limit, best);

    Key* pair_keys = in.pair_keys + static_cast<size_t>(image) * limit * classes;
    for (int i = threadIdx.x; i < min(boxes_passing, limit); i += kBlock) {
        const int index = key_index(best[i]);
        const YoloBox box = locate(in.job, image, index);
        const BoxWeight weight = in.weights[first_box + index];
        const float lowest = hopeless_below(box, weight, in.job.score);
        for_each_class(box, classes, [&](int label, float value) {
            if (value < lowest) return;
            const float score = score_of(box, weight, value);
            if (score > in.job.score) pair_keys[atomicAdd(&pairs, 1)] = make_key(score, index * classes + label);
        });
    }
    __syncthreads();
    const int pairs_passing = select_best(pair_keys, pairs, limit, best), count = min(pairs_passing, limit);
    sort_keys(best, count);

    const size_t first_row = static_cast<size_t>(image) * rows;
    Detection* kept = in.kept + first_row;
    const auto candidate = [&](int rank) { return decode(in.job, image, best[rank]); };
    const int total = suppress(count, candidate, in.job.iou, rows, kept);
    for (int row = threadIdx.x; row < rows; row += kBlock) {
        const Detection detection = row < total ? kept[row] : no_detection();
        store(detection, first_row + row, in.out.boxes, in.out.scores);
        in.out.classes[first_row + row] = detection.label;
    }
    if (threadIdx.x == 0) {
        in.out.count[image] = total;
        in.out.limits_hit[image] = boxes_passing > limit || pairs_passing > limit;
    }
}

static YoloArguments lay_out(const BeYoloDetect& job, BeDetections out, Workspace& workspace) {
    YoloArguments in = {job, out, 0, nullptr, nullptr, nullptr, nullptr};
    for (int i = 0; i < job.head_count; ++i) {
        in.box_count += job.heads[i].anchors * job.heads[i].rows * job.heads[i].columns;
    }
    const size_t batch = job.batch;
    in.box_keys = workspace.take<Key>(batch * in.box_count);
    in.weights = workspace.take<BoxWeight>(batch * in.box_count);
    in.pair_keys = workspace.take<Key>(batch * job.candidates * job.classes);
    in.kept = workspace.take<Detection>(batch * job.max_detections);
    return in;
}

}  // namespace build_engine

using namespace build_engine;

size_t be_yolo_detect_workspace(const BeYoloDetect* job) {
    Workspace workspace(nullptr);
    lay_out(*job, BeDetections(), workspace);
    return workspace.size();
}

cudaError_t be_yolo_detect(const BeYoloDetect* job, BeDetections out, void* memory, cudaStream_t stream) {
    Workspace workspace(memory);
    const YoloArguments in = lay_out(*job, out, workspace);
    const dim3 grid(blocks_for(in.box_count, kScoreBlock), job->batch);
    const cudaError_t status = launch(score_boxes, grid, dim3(kScoreBlock), stream, in);
    return status != cudaSuccess ? status : launch(pick_detections, dim3(job->batch), dim3(kBlock), stream, in);
}
