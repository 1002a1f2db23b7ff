#include <algorithm>

#include "operators/operator.h"

namespace build_engine {
namespace {

class YoloDetect : public Operator {
public:
    explicit YoloDetect(const Attributes& attributes) {
        const size_t heads = attributes.count("anchor_counts");
        require(heads <= BE_MAX_HEADS, "it has more than 8 heads");
        const auto counts = attributes.integers("anchor_counts", heads, 1, BE_MAX_ANCHORS);
        const auto scales = attributes.floats("scale_x_y", heads);
        const auto new_coords = attributes.integers("new_coords", heads, 0, 1);
        const auto softmax = attributes.integers("softmax", heads, 0, 1);
        const auto size = attributes.integers("input_size", 2, 1, kMaxSide);
        job_.head_count = static_cast<int32_t>(heads);
        job_.input_height = size[0];
        job_.input_width = size[1];
        job_.classes = attributes.integer("classes", 1, 65536);
        job_.score = attributes.real("score", 0, 1);
        job_.iou = attributes.real("iou", 0, 1);
        job_.candidates = attributes.integer("candidates", 1, BE_MAX_YOLO_CANDIDATES);
        job_.max_detections = attributes.integer("max_detections", 1, 65536);

        int32_t total = 0;
        for (size_t i = 0; i < heads; ++i) {
            job_.heads[i] = {nullptr, 0, 0, total, counts[i], scales[i], new_coords[i], softmax[i] && !new_coords[i]};
            inputs.push_back({Kind::kFloat32, {4, {kOpen, counts[i] * (5 + job_.classes), kOpen, kOpen}}});
            total += counts[i];
        }
        require(total <= BE_MAX_ANCHORS, "it has more than 64 anchors");
        const auto anchors = attributes.floats("anchors", 2 * total, 0);
        for (int32_t i = 0; i < total; ++i) std::copy_n(&anchors[2 * i], 2, job_.anchors[i]);

        const Extent rows = fixed(job_.max_detections);
        outputs = {
            {Kind::kInt32, {kBatch, fixed(1)}},
            {Kind::kFloat32, {kBatch, rows, fixed(4)}},
            {Kind::kFloat32, {kBatch, rows}},
            {Kind::kInt32, {kBatch, rows}},
            {Kind::kInt32, {kBatch, fixed(1)}},
        };
    }

    size_t workspace(const Shape* shapes) const override {
        const BeYoloDetect job = sized(shapes);
        return be_yolo_detect_workspace(&job);
    }

    cudaError_t run(const Shape* shapes, const void* const* in, void* const* out, void* workspace,
        cudaStream_t stream) const override {
        BeYoloDetect job = sized(shapes);
        for (int i = 0; i < job.head_count; ++i) job.heads[i].values = static_cast<const float*>(in[i]);
        const BeDetections detections = {static_cast<int32_t*>(out[0]), static_cast<float*>(out[1]),
            static_cast<float*>(out[2]), static_cast<int32_t*>(out[3]), static_cast<int32_t*>(out[4])};
        return be_yolo_detect(&job, detections, workspace, stream);
    }

private:
    void check_together(const Shape* shapes) const override {
        double values = 0;
        for (int i = 0; i < job_.head_count; ++i) values += shapes[i][1] * shapes[i][2] * shapes[i][3];
        require_indexable(values);
    }

    BeYoloDetect sized(const Shape* shapes) const {
        BeYoloDetect job = job_;
        job.batch = shapes[0][0];
        for (int i = 0; i < job.head_count; ++i) {
            job.heads[i].rows = shapes[i][2];
            job.heads[i].columns = shapes[i][3];
        }
        return job;
    }

    BeYoloDetect job_ = {};
};

}  // namespace

OperatorType yolo_detect_type() {
    return {"BuildEngineYoloDetect", "1",
        {
            {"anchor_counts", Kind::kInt32},
            {"anchors", Kind::kFloat32},
            {"candidates", Kind::kInt32},
            {"classes", Kind::kInt32},
            {"input_size", Kind::kInt32},
            {"iou", Kind::kFloat32},
            {"max_detections", Kind::kInt32},
            {"new_coords", Kind::kInt32},
            {"scale_x_y", Kind::kFloat32},
            {"score", Kind::kFloat32},
            {"softmax", Kind::kInt32},
        },
        make_operator<YoloDetect>};
}

}  // namespace build_engine
