// Points to pillars, as a loop over the points in their order would make them: a pillar's row is the order in which
// its cell is first met, and a full pillar keeps its first points. Atomics only count, take minima and hand out
// scratch space, so the order in which threads arrive shows in no output.
#include "kernels/kernels.h"
#include "kernels/launch.cuh"

namespace build_engine {

constexpr int kThreads = BE_MAX_PILLAR_POINTS;
constexpr int kMostFeatures = BE_MAX_POINT_COLUMNS + 6;
constexpr int kNoCell = -1;

enum Count { kGiven, kInRange, kOccupied, kCrowdedOut, kCounts };

struct Cell {
    int first;  // the lowest index of its points
    int size;
    int start;  // of its points in `members`
};

struct Placement {
    int cell;
    int arrival;  // among its cell's points, in no order
};

struct Pillar {
    int cell;
    int size;  // the points that it keeps
};

struct VoxelizeArguments {
    BeVoxelize job;
    BePillars out;
    Cell* cells;
    Placement* placements;
    int* members;       // the indices of the points in range, cell by cell
    int* block_firsts;  // how many of each block's points are the first of their cell
    Pillar* pillars;
    int* slots;  // the indices of each pillar's points, in rising order
};

static __host__ __device__ inline int point_blocks(const BeVoxelize& job) {
    return (job.capacity + kThreads - 1) / kThreads;
}

static __host__ __device__ inline int feature_count(const BeVoxelize& job) {
    return job.columns + 3 + job.centre_offsets;
}

// Moves every pointer to the cloud of this block.
static __device__ __forceinline__ VoxelizeArguments own_cloud(VoxelizeArguments in) {
    const size_t cloud = blockIdx.y;
    const size_t cells = static_cast<size_t>(in.job.grid[0]) * in.job.grid[1];
    const size_t slots = static_cast<size_t>(in.job.pillars) * in.job.pillar_points;
    in.job.points += cloud * in.job.capacity * in.job.columns;
    in.job.count += cloud;
    in.out.features += cloud * slots * feature_count(in.job);
    in.out.map += cloud * cells;
    in.out.counts += cloud * kCounts;
    in.cells += cloud * cells;
    in.placements += cloud * in.job.capacity;
    in.members += cloud * in.job.capacity;
    in.block_firsts += cloud * point_blocks(in.job);
    in.pillars += cloud * in.job.pillars;
    in.slots += cloud * slots;
    return in;
}

static __device__ __forceinline__ int block_start() { return static_cast<int>(blockIdx.x) * kThreads; }
static __device__ __forceinline__ int thread_index() { return block_start() + static_cast<int>(threadIdx.x); }
static __device__ __forceinline__ int point_count(const BeVoxelize& job) { return min(*job.count, job.capacity); }

static __device__ __forceinline__ int cell_of(const BeVoxelize& job, const float* point) {
    bool usable = true;
#pragma unroll
    for (int axis = 0; axis < 3; ++axis) usable &= point[axis] >= job.low[axis] && point[axis] < job.high[axis];
    for (int column = 3; column < job.columns; ++column) usable &= fabsf(point[column]) < INFINITY;
    if (!usable) return kNoCell;
    // Rounding can take a point just inside the range to the cell past its end.
    const int x = min(static_cast<int>((point[0] - job.low[0]) / job.cell[0]), job.grid[0] - 1);
    const int y = min(static_cast<int>((point[1] - job.low[1]) / job.cell[1]), job.grid[1] - 1);
    return y * job.grid[0] + x;
}

static __global__ void __launch_bounds__(kThreads) clear_cells(VoxelizeArguments all) {
    const VoxelizeArguments in = own_cloud(all);
    const int index = thread_index();
    if (index < kCounts) in.out.counts[index] = index == kGiven ? max(*in.job.count, 0) : 0;
    if (index >= in.job.grid[0] * in.job.grid[1]) return;
    in.cells[index] = Cell{in.job.capacity, 0, 0};
    in.out.map[index] = in.job.pillars;
}

static __global__ void __launch_bounds__(kThreads) bin_points(VoxelizeArguments all) {
    const VoxelizeArguments in = own_cloud(all);
    const int index = thread_index();
    if (index >= point_count(in.job)) return;
    Placement placement = {cell_of(in.job, in.job.points + index * in.job.columns), 0};
    if (placement.cell != kNoCell) {
        atomicMin(&in.cells[placement.cell].first, index);
        placement.arrival = atomicAdd(&in.cells[placement.cell].size, 1);
    }
    in.placements[index] = placement;
}

// The first point of each cell reserves the cell's part of `members`.
static __global__ void __launch_bounds__(kThreads) reserve_members(VoxelizeArguments all) {
    __shared__ int totals[kCounts];
    __shared__ int block_base;
    const VoxelizeArguments in = own_cloud(all);
    const int index = thread_index();
    const int count = point_count(in.job);
    if (block_start() >= count) return;
    if (threadIdx.x < kCounts) totals[threadIdx.x] = 0;
    __syncthreads();

    const int cell = index < count ? in.placements[index].cell : kNoCell;
    const bool is_first = cell != kNoCell && in.cells[cell].first == index;
    int offset = 0;
    if (is_first) {
        const int size = in.cells[cell].size;
        offset = atomicAdd(&totals[kInRange], size);
        atomicAdd(&totals[kOccupied], 1);
        if (size > in.job.pillar_points) atomicAdd(&totals[kCrowdedOut], size - in.job.pillar_points);
    }
    __syncthreads();

    if (threadIdx.x == 0) {
        block_base = atomicAdd(&in.out.counts[kInRange], totals[kInRange]);
        atomicAdd(&in.out.counts[kOccupied], totals[kOccupied]);
        atomicAdd(&in.out.counts[kCrowdedOut], totals[kCrowdedOut]);
        in.block_firsts[blockIdx.x] = totals[kOccupied];
    }
    __syncthreads();
    if (is_first) in.cells[cell].start = block_base + offset;
}

// Every point joins its cell's members. A first point also counts the first points before it, which gives its row.
static __global__ void __launch_bounds__(kThreads) number_pillars(VoxelizeArguments all) {
    constexpr int kWords = kThreads / 32;
    __shared__ unsigned firsts[kWords];
    __shared__ int earlier[kWords];
    const VoxelizeArguments in = own_cloud(all);
    const int index = thread_index();
    const int count = point_count(in.job);
    if (block_start() >= count) return;
    if (threadIdx.x < kWords) {
        firsts[threadIdx.x] = 0;
        earlier[threadIdx.x] = 0;
    }
    __syncthreads();

    const int word = threadIdx.x / 32;
    const unsigned bit = 1u << (threadIdx.x % 32);
    int sum = 0;
    for (unsigned block = threadIdx.x; block < blockIdx.x; block += kThreads) sum += in.block_firsts[block];
    const Placement placement = index < count ? in.placements[index] : Placement{kNoCell, 0};
    const Cell cell = placement.cell != kNoCell ? in.cells[placement.cell] : Cell{-1, 0, 0};
    if (placement.cell != kNoCell) in.members[cell.start + placement.arrival] = index;
    if (sum) atomicAdd(&earlier[word], sum);
    if (cell.first == index) atomicOr(&firsts[word], bit);
    __syncthreads();

    if (cell.first != index) return;
    int row = __popc(firsts[word] & (bit - 1));
    for (int each = 0; each < kWords; ++each) row += earlier[each] + (each < word ? __popc(firsts[each]) : 0);
    if (row >= in.job.pillars) return;
    in.out.map[placement.cell] = row;
    in.pillars[row] = Pillar{placement.cell, min(cell.size, in.job.pillar_points)};
}

// A point's slot is the number of its cell's points that come before it.
static __global__ void __launch_bounds__(kThreads) rank_points(VoxelizeArguments all) {
    constexpr int kAhead = 16;  // loads in flight, which hide each other's latency in a crowded cell
    const VoxelizeArguments in = own_cloud(all);
    const int index = thread_index();
    if (index >= point_count(in.job)) return;
    const int place = in.placements[index].cell;
    if (place == kNoCell) return;
    const int row = in.out.map[place];
    const Cell cell = in.cells[place];
    if (row == in.job.pillars) return;
    const int* members = in.members + cell.start;
    int slot = 0;
    for (int first = 0; first < cell.size && slot < in.job.pillar_points; first += kAhead) {
#pragma unroll
        for (int i = 0; i < kAhead; ++i) slot += (first + i < cell.size ? members[first + i] : index) < index;
    }
    if (slot < in.job.pillar_points) in.slots[row * in.job.pillar_points + slot] = index;
}

// A thread for each slot of a few pillars. They gather in shared memory, so that the output is written in order.
static __global__ void __launch_bounds__(kThreads) write_features(VoxelizeArguments all) {
    __shared__ float staged[kThreads * kMostFeatures];
    const VoxelizeArguments in = own_cloud(all);
    const BeVoxelize& job = in.job;
    const int thread = threadIdx.x;
    const int features = feature_count(job);
    const int first_row = static_cast<int>(blockIdx.x) * (kThreads / job.pillar_points);
    const int rows = min(kThreads / job.pillar_points, job.pillars - first_row);
    const int values = rows * job.pillar_points * features;
    const int used_rows = min(in.out.counts[kOccupied] - first_row, rows);
    float* out = in.out.features + first_row * job.pillar_points * features;
    if (used_rows <= 0) {
        for (int i = thread; i < values; i += kThreads) out[i] = 0.0f;
        return;
    }

    const int row = thread / job.pillar_points;
    const int slot = thread % job.pillar_points;
    const Pillar pillar = row < used_rows ? in.pillars[first_row + row] : Pillar{0, 0};
    float* mine = staged + thread * features;
    for (int i = 0; i < features; ++i) mine[i] = 0.0f;
    if (slot < pillar.size) {
        const float* point = job.points + in.slots[first_row * job.pillar_points + thread] * job.columns;
        for (int i = 0; i < job.columns; ++i) mine[i] = point[i];
    }
    __syncthreads();

    if (slot < pillar.size) {
        float sum[3] = {0.0f, 0.0f, 0.0f};
        for (int other = 0; other < pillar.size; ++other) {
#pragma unroll
            for (int axis = 0; axis < 3; ++axis) sum[axis] += staged[(thread - slot + other) * features + axis];
        }
        const int place[3] = {pillar.cell % job.grid[0], pillar.cell / job.grid[0], 0};
#pragma unroll
        for (int axis = 0; axis < 3; ++axis) {
            const float centre = job.cell[axis] / 2 + static_cast<float>(place[axis]) * job.cell[axis] + job.low[axis];
            mine[job.columns + axis] = mine[axis] - sum[axis] / static_cast<float>(pillar.size);
            if (axis < job.centre_offsets) mine[job.columns + 3 + axis] = mine[axis] - centre;
        }
    }
    __syncthreads();
    for (int i = thread; i < values; i += kThreads) out[i] = staged[i];
}

static VoxelizeArguments lay_out(const BeVoxelize& job, BePillars out, Workspace& workspace) {
    const size_t batch = job.batch;
    VoxelizeArguments in = {job, out, nullptr, nullptr, nullptr, nullptr, nullptr, nullptr};
    in.cells = workspace.take<Cell>(batch * job.grid[0] * job.grid[1]);
    in.placements = workspace.take<Placement>(batch * job.capacity);
    in.members = workspace.take<int>(batch * job.capacity);
    in.block_firsts = workspace.take<int>(batch * point_blocks(job));
    in.pillars = workspace.take<Pillar>(batch * job.pillars);
    in.slots = workspace.take<int>(batch * job.pillars * job.pillar_points);
    return in;
}

}  // namespace build_engine

using namespace build_engine;

size_t be_voxelize_workspace(const BeVoxelize* job) {
    Workspace workspace(nullptr);
    lay_out(*job, BePillars{nullptr, nullptr, nullptr}, workspace);
    return workspace.size();
}

cudaError_t be_voxelize(const BeVoxelize* job, BePillars out, void* memory, cudaStream_t stream) {
    Workspace workspace(memory);
    const VoxelizeArguments in = lay_out(*job, out, workspace);
    const unsigned for_points = point_blocks(*job);
    const struct {
        void (*kernel)(VoxelizeArguments);
        unsigned blocks;
    } steps[] = {
        {clear_cells, blocks_for(static_cast<size_t>(job->grid[0]) * job->grid[1], kThreads)},
        {bin_points, for_points},
        {reserve_members, for_points},
        {number_pillars, for_points},
        {rank_points, for_points},
        {write_features, blocks_for(job->pillars, kThreads / job->pillar_points)},
    };
    for (const auto& step : steps) {
        const cudaError_t status = launch(step.kernel, dim3(step.blocks, job->batch), dim3(kThreads), stream, in);
        if (status != cudaSuccess) return status;
    }
    return cudaSuccess;
}
