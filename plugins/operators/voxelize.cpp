#include <algorithm>

#include "operators/operator.h"

namespace build_engine {
namespace {

class Voxelize : public Operator {
public:
    explicit Voxelize(const Attributes& attributes) {
        const auto range = attributes.floats("range", 6, -1e6f, 1e6f);
        const auto cell = attributes.floats("cell", 2, 1e-3f, 1e6f);
        const auto grid = attributes.integers("grid", 2, 1, kMaxSide);
        std::copy_n(&range[0], 3, job_.low);
        std::copy_n(&range[3], 3, job_.high);
        for (int axis = 0; axis < 3; ++axis) {
            require(job_.low[axis] < job_.high[axis], "attribute 'range' does not end above its start");
        }
        std::copy_n(cell.begin(), 2, job_.cell);
        job_.cell[2] = job_.high[2] - job_.low[2];
        std::copy_n(grid.begin(), 2, job_.grid);
        job_.columns = attributes.integer("columns", 3, BE_MAX_POINT_COLUMNS);
        job_.centre_offsets = attributes.integer("centre_offsets", 2, 3);
        job_.pillar_points = attributes.integer("points", 1, BE_MAX_PILLAR_POINTS);
        job_.pillars = attributes.integer("pillars", 1, 1 << 20);
        const int features = job_.columns + 3 + job_.centre_offsets;
        require_indexable(static_cast<double>(job_.pillars) * job_.pillar_points * features);

        inputs = {{Kind::kFloat32, {3, {kOpen, kOpen, job_.columns}}}, {Kind::kInt32, {2, {kOpen, 1}}}};
        outputs = {
            {Kind::kFloat32, {kBatch, fixed(job_.pillars), fixed(job_.pillar_points), fixed(features)}},
            {Kind::kInt32, {kBatch, fixed(grid[1]), fixed(grid[0])}},
            {Kind::kInt32, {kBatch, fixed(4)}},
        };
    }

    size_t workspace(const Shape* shapes) const override {
        const BeVoxelize job = sized(shapes);
        return be_voxelize_workspace(&job);
    }

    cudaError_t run(const Shape* shapes, const void* const* in, void* const* out, void* workspace,
        cudaStream_t stream) const override {
        BeVoxelize job = sized(shapes);
        job.points = static_cast<const float*>(in[0]);
        job.count = static_cast<const int32_t*>(in[1]);
        const BePillars pillars = {
            static_cast<float*>(out[0]), static_cast<int32_t*>(out[1]), static_cast<int32_t*>(out[2])};
        return be_voxelize(&job, pillars, workspace, stream);
    }

private:
    BeVoxelize sized(const Shape* shapes) const {
        BeVoxelize job = job_;
        job.batch = shapes[0][0];
        job.capacity = shapes[0][1];
        return job;
    }

    BeVoxelize job_ = {};
};

}  // namespace

OperatorType voxelize_type() {
    return {"BuildEngineVoxelize", "1",
        {
            {"cell", Kind::kFloat32},
            {"centre_offsets", Kind::kInt32},
            {"columns", Kind::kInt32},
            {"grid", Kind::kInt32},
            {"pillars", Kind::kInt32},
            {"points", Kind::kInt32},
            {"range", Kind::kFloat32},
        },
        make_operator<Voxelize>};
}

}  // namespace build_engine
