#include "operators/operator.h"

#include <stdexcept>

namespace build_engine {
namespace {

std::string describe(const Shape& shape) {
    std::string text = "(";
    for (int axis = 0; axis < shape.rank; ++axis) {
        text += (axis ? ", " : "") + (shape.size[axis] < 0 ? "any" : std::to_string(shape.size[axis]));
    }
    return text + ")";
}

}  // namespace

void require_indexable(double values) { require(values <= 1 << 30, "a tensor has over 2^30 values an image"); }

void Operator::check_input(size_t index, const Shape& shape) const {
    const Shape& wanted = inputs.at(index).shape;
    bool fits = shape.rank == wanted.rank;
    for (int axis = 0; fits && axis < shape.rank; ++axis) {
        fits = shape.size[axis] < 0 || wanted.size[axis] == kOpen || shape.size[axis] == wanted.size[axis];
    }
    if (!fits) {
        throw std::invalid_argument(
            "input " + std::to_string(index) + " has shape " + describe(shape) + ", not " + describe(wanted));
    }
}

void Operator::check(const Shape* shapes) const {
    for (size_t index = 0; index < inputs.size(); ++index) {
        const Shape& shape = shapes[index];
        check_input(index, shape);
        require(shape.size[0] == shapes[0].size[0], "its inputs have different batch sizes");
        require(shape.size[0] >= 0 && shape.size[0] <= 65535, "the batch size is not from 0 to 65535");
        double values = 1;
        for (int axis = 1; axis < shape.rank; ++axis) {
            require(shape.size[axis] > 0, "an input is empty");
            values *= static_cast<double>(shape.size[axis]);
        }
        require_indexable(values);
    }
    check_together(shapes);
}

}  // namespace build_engine
