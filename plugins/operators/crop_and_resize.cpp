#include "operators/operator.h"

namespace build_engine {
namespace {

class CropAndResize : public Operator {
public:
    explicit CropAndResize(const Attributes& attributes) {
        const auto size = attributes.integers("input_size", 2, 1, kMaxSide);
        const auto crop = attributes.integers("crop_size", 2, 1, kMaxSide);
        job_.input_height = size[0];
        job_.input_width = size[1];
        job_.crop_height = crop[0];
        job_.crop_width = crop[1];
        inputs = {{Kind::kFloat32, {4, {kOpen, kOpen, kOpen, kOpen}}}, {Kind::kFloat32, {3, {kOpen, kOpen, 4}}}};
        outputs = {{Kind::kFloat32, {kBatch, axis_of(1, 1), axis_of(0, 1), fixed(crop[0]), fixed(crop[1])}}};
    }

    cudaError_t run(
        const Shape* shapes, const void* const* in, void* const* out, void*, cudaStream_t stream) const override {
        BeCropAndResize job = job_;
        job.features = static_cast<const float*>(in[0]);
        job.boxes = static_cast<const float*>(in[1]);
        job.batch = shapes[0][0];
        job.channels = shapes[0][1];
        job.rows = shapes[0][2];
        job.columns = shapes[0][3];
        job.box_count = shapes[1][1];
        return be_crop_and_resize(&job, static_cast<float*>(out[0]), stream);
    }

private:
    void check_together(const Shape* shapes) const override {
        require_indexable(static_cast<double>(shapes[1][1]) * shapes[0][1] * job_.crop_height * job_.crop_width);
    }

    BeCropAndResize job_ = {};
};

}  // namespace

OperatorType crop_and_resize_type() {
    return {"BuildEngineCropAndResize", "1", {{"crop_size", Kind::kInt32}, {"input_size", Kind::kInt32}},
        make_operator<CropAndResize>};
}

}  // namespace build_engine
