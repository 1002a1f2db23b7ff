// What the TensorRT adapters need to know of an operator, with no TensorRT type.
#pragma once

#include <memory>
#include <vector>

#include "kernels/kernels.h"
#include "operators/attributes.h"

namespace build_engine {

constexpr int32_t kMaxSide = 16384;  // of any frame, input or crop; the kernels' integer arithmetic relies on it
constexpr int64_t kOpen = -1;        // a dimension that is not known yet, or that may be anything

struct Shape {
    int rank;
    int64_t size[8];

    int32_t operator[](int axis) const { return static_cast<int32_t>(size[axis]); }
};

// An output's dimension: `value` itself, or that axis of an input.
struct Extent {
    int input, value;
};

constexpr Extent fixed(int value) { return {-1, value}; }
constexpr Extent axis_of(int input, int axis) { return {input, axis}; }
constexpr Extent kBatch = axis_of(0, 0);

struct Input {
    Kind kind;
    Shape shape;
};

struct Output {
    Kind kind;
    std::vector<Extent> extents;
};

// Never changes once made, so every clone and every thread shares one.
class Operator {
public:
    virtual ~Operator() = default;

    // Throws std::invalid_argument if `shape`, which may have open dimensions, cannot be that input.
    void check_input(size_t index, const Shape& shape) const;
    // Throws std::invalid_argument unless `workspace` and `run` may be given these shapes.
    void check(const Shape* shapes) const;

    virtual size_t workspace(const Shape*) const { return 0; }
    virtual cudaError_t run(
        const Shape* shapes, const void* const* in, void* const* out, void* workspace, cudaStream_t stream) const = 0;

    std::vector<Input> inputs;
    std::vector<Output> outputs;

protected:
    virtual void check_together(const Shape*) const {}
};

// The kernels index one image with an int.
void require_indexable(double values);

struct Field {
    const char* name;
    Kind kind;
};

struct OperatorType {
    const char* name;
    const char* version;
    std::vector<Field> fields;
    std::shared_ptr<const Operator> (*make)(const Attributes&);
};

template <typename Concrete>
std::shared_ptr<const Operator> make_operator(const Attributes& attributes) {
    return std::make_shared<Concrete>(attributes);
}

OperatorType camera_type();
OperatorType crop_and_resize_type();
OperatorType proposal_type();
OperatorType voxelize_type();
OperatorType yolo_detect_type();
const std::vector<OperatorType>& operator_types();

}  // namespace build_engine
