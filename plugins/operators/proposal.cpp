#include <algorithm>

#include "operators/operator.h"

namespace build_engine {
namespace {

class Proposal : public Operator {
public:
    explicit Proposal(const Attributes& attributes) {
        const size_t values = attributes.count("anchors");
        require(values % 4 == 0 && values <= 4 * BE_MAX_ANCHORS, "attribute 'anchors' is not 1 to 64 boxes");
        const auto anchors = attributes.floats("anchors", values);
        const auto size = attributes.integers("input_size", 2, 1, kMaxSide);
        job_.anchor_count = static_cast<int32_t>(values / 4);
        for (int32_t i = 0; i < job_.anchor_count; ++i) std::copy_n(&anchors[4 * i], 4, job_.anchors[i]);
        job_.input_height = size[0];
        job_.input_width = size[1];
        job_.stride = attributes.real("stride", 1, kMaxSide);
        job_.min_size = attributes.real("min_size", 0, kMaxSide);
        job_.iou = attributes.real("iou", 0, 1);
        job_.candidates = attributes.integer("candidates", 1, 65536);
        job_.max_proposals = attributes.integer("max_proposals", 1, 65536);

        inputs = {
            {Kind::kFloat32, {4, {kOpen, job_.anchor_count, kOpen, kOpen}}},
            {Kind::kFloat32, {4, {kOpen, 4 * job_.anchor_count, kOpen, kOpen}}},
        };
        const Extent rows = fixed(job_.max_proposals);
        outputs = {
            {Kind::kInt32, {kBatch, fixed(1)}},
            {Kind::kFloat32, {kBatch, rows, fixed(4)}},
            {Kind::kFloat32, {kBatch, rows}},
        };
    }

    size_t workspace(const Shape* shapes) const override {
        const BeProposal job = sized(shapes);
        return be_proposal_workspace(&job);
    }

    cudaError_t run(const Shape* shapes, const void* const* in, void* const* out, void* workspace,
        cudaStream_t stream) const override {
        BeProposal job = sized(shapes);
        job.scores = static_cast<const float*>(in[0]);
        job.deltas = static_cast<const float*>(in[1]);
        return be_proposal(&job, static_cast<int32_t*>(out[0]), static_cast<float*>(out[1]),
            static_cast<float*>(out[2]), workspace, stream);
    }

private:
    void check_together(const Shape* shapes) const override {
        require(shapes[0][2] == shapes[1][2] && shapes[0][3] == shapes[1][3], "scores and deltas differ in size");
    }

    BeProposal sized(const Shape* shapes) const {
        BeProposal job = job_;
        job.batch = shapes[0][0];
        job.rows = shapes[0][2];
        job.columns = shapes[0][3];
        return job;
    }

    BeProposal job_ = {};
};

}  // namespace

OperatorType proposal_type() {
    return {"BuildEngineProposal", "1",
        {
            {"anchors", Kind::kFloat32},
            {"candidates", Kind::kInt32},
            {"input_size", Kind::kInt32},
            {"iou", Kind::kFloat32},
            {"max_proposals", Kind::kInt32},
            {"min_size", Kind::kFloat32},
            {"stride", Kind::kFloat32},
        },
        make_operator<Proposal>};
}

}  // namespace build_engine
