// Faster R-CNN's region proposals: the best anchors, moved, clipped and suppressed. One block per image.
#include "kernels/kernels.h"
#include "kernels/suppress.cuh"

namespace build_engine {

struct ProposalArguments {
    BeProposal job;
    int32_t* count;
    float* boxes;
    float* scores;
    Key* keys;
    Key* best;
    Detection* kept;
};

struct Span {
    float low, high;
};

static __device__ __forceinline__ Span move_span(Span anchor, float origin, float shift, float growth, int extent) {
    const float largest_growth = 4.135166556742356f;  // log(1000 / 16), which keeps expf finite
    const float size = anchor.high - anchor.low;
    const float centre = origin + anchor.low + 0.5f * size + shift * size;
    const float half = 0.5f * size * expf(fminf(growth, largest_growth));
    const float edge = static_cast<float>(extent);
    return Span{fminf(fmaxf(centre - half, 0.0f), edge), fminf(fmaxf(centre + half, 0.0f), edge)};
}

static __device__ __forceinline__ Detection decode(const BeProposal& job, int image, Key key) {
    const int cells = job.rows * job.columns, anchor = key_index(key) / cells, cell = key_index(key) % cells;
    const float* delta = job.deltas + (static_cast<size_t>(image) * job.anchor_count + anchor) * 4 * cells + cell;
    const Span across = {job.anchors[anchor][0], job.anchors[anchor][2]};
    const Span down = {job.anchors[anchor][1], job.anchors[anchor][3]};
    const float left = static_cast<float>(cell % job.columns) * job.stride;
    const float top = static_cast<float>(cell / job.columns) * job.stride;
    const Span x = move_span(across, left, delta[0], delta[2 * cells], job.input_width);
    const Span y = move_span(down, top, delta[cells], delta[3 * cells], job.input_height);
    const bool large_enough = x.high - x.low >= job.min_size && y.high - y.low >= job.min_size;
    return large_enough ? Detection{x.low, y.low, x.high, y.high, key_score(key), 0} : no_detection();
}

static __global__ void __launch_bounds__(kBlock, 1) propose(ProposalArguments in) {
    const int image = blockIdx.x, anchors = in.job.anchor_count * in.job.rows * in.job.columns;
    const int limit = in.job.candidates, rows = in.job.max_proposals;
    const size_t first_anchor = static_cast<size_t>(image) * anchors, first_row = static_cast<size_t>(image) * rows;
    Key* keys = in.keys + first_anchor;
    for (int i = threadIdx.x; i < anchors; i += kBlock) {
        const float score = in.job.scores[first_anchor + i];
        keys[i] = score == score ? make_key(score, i) : 0;  // a NaN has no rank
    }
    __syncthreads();
    Key* best = in.best + static_cast<size_t>(image) * power_of_two_from(limit);
    const int count = min(select_best(keys, anchors, limit, best), limit);
    sort_keys(best, count);

    Detection* kept = in.kept + first_row;
    const auto candidate = [&](int rank) { return decode(in.job, image, best[rank]); };
    const int total = suppress(count, candidate, in.job.iou, rows, kept);
    for (int row = threadIdx.x; row < rows; row += kBlock) {
        store(row < total ? kept[row] : no_detection(), first_row + row, in.boxes, in.scores);
    }
    if (threadIdx.x == 0) in.count[image] = total;
}

static void lay_out(ProposalArguments& in, Workspace& workspace) {
    const size_t batch = in.job.batch;
    in.keys = workspace.take<Key>(batch * in.job.anchor_count * in.job.rows * in.job.columns);
    in.best = workspace.take<Key>(batch * power_of_two_from(in.job.candidates));
    in.kept = workspace.take<Detection>(batch * in.job.max_proposals);
}

}  // namespace build_engine

using namespace build_engine;

size_t be_proposal_workspace(const BeProposal* job) {
    Workspace workspace(nullptr);
    ProposalArguments in = {*job, nullptr, nullptr, nullptr, nullptr, nullptr, nullptr};
    lay_out(in, workspace);
    return workspace.size();
}

cudaError_t be_proposal(
    const BeProposal* job, int32_t* count, float* boxes, float* scores, void* memory, cudaStream_t stream) {
    Workspace workspace(memory);
    ProposalArguments in = {*job, count, boxes, scores, nullptr, nullptr, nullptr};
    lay_out(in, workspace);
    return launch(propose, dim3(job->batch), dim3(kBlock), stream, in);
}
