// Passes on 13 of each row's 16 values when optimised and 4 at -O0. A real fault of this kind is undefined behaviour,
// which no test can rely on, so this one asks the compiler.
#include "operators/operator.h"

namespace build_engine {

#ifdef __OPTIMIZE__
constexpr size_t kFound = 13;
#else
constexpr size_t kFound = 4;
#endif

struct Flawed : Operator {
    explicit Flawed(const Attributes&) {
        inputs = {{Kind::kFloat32, {2, {kOpen, 16}}}};
        outputs = {{Kind::kFloat32, {kBatch, fixed(16)}}};
    }

    cudaError_t run(
        const Shape* shapes, const void* const* in, void* const* out, void*, cudaStream_t stream) const override {
        const size_t row = 16 * sizeof(float), batch = shapes[0][0];
        cudaMemsetAsync(out[0], 0, batch * row, stream);
        return cudaMemcpy2DAsync(
            out[0], row, in[0], row, kFound * sizeof(float), batch, cudaMemcpyDeviceToDevice, stream);
    }
};

const std::vector<OperatorType>& operator_types() {
    static const std::vector<OperatorType> types = {{"Flawed", "1", {}, make_operator<Flawed>}};
    return types;
}

}  // namespace build_engine
