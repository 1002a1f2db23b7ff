// An operator in TensorRT's terms: all that the V2 and V3 adapters have in common. No exception leaves it.
#pragma once

#include <NvInferRuntime.h>

#include <algorithm>
#include <array>
#include <cstdio>
#include <stdexcept>

#include "operators/operator.h"

#ifndef BUILD_ENGINE_PLUGIN_INTERFACE
// 10.0 and 10.1 may ask a library for getPluginCreators, which cannot return V3 creators. V2 registers itself.
#if NV_TENSORRT_MAJOR * 100 + NV_TENSORRT_MINOR >= 1002 || defined(TRT_MAJOR_RTX)
#define BUILD_ENGINE_PLUGIN_INTERFACE 3
#elif NV_TENSORRT_MAJOR >= 8
#define BUILD_ENGINE_PLUGIN_INTERFACE 2
#else
#error "These plugins need TensorRT 8 or later"
#endif
#endif

namespace build_engine {

// Returns what `work` does, or prints why it threw and returns `failure`.
template <typename Result, typename Work>
Result guarded(const OperatorType& type, Result failure, Work work) noexcept {
    try {
        return work();
    } catch (const std::exception& error) {
        std::fprintf(stderr, "%s: %s\n", type.name, error.what());
        return failure;
    }
}

inline nvinfer1::PluginFieldType field_type(Kind kind) {
    using Type = nvinfer1::PluginFieldType;
    return kind == Kind::kInt32 ? Type::kINT32 : kind == Kind::kFloat32 ? Type::kFLOAT32 : Type::kCHAR;
}

inline Attributes read_fields(const nvinfer1::PluginFieldCollection* given) {
    Attributes attributes;
    for (int32_t i = 0; given && i < given->nbFields; ++i) {
        const nvinfer1::PluginField& field = given->fields[i];
        require(field.name && field.length >= 0, "an attribute has no name or length");
        for (Kind kind : {Kind::kInt32, Kind::kFloat32, Kind::kText}) {
            if (field.type == field_type(kind)) attributes.add(field.name, kind, field.data, field.length);
        }
    }
    return attributes;
}

// Owns the array that a PluginFieldCollection points at.
class FieldList {
public:
    explicit FieldList(const OperatorType& type) {
        for (const Field& field : type.fields) add(field.name, nullptr, field.kind, 0);
    }

    explicit FieldList(const Attributes& attributes) {
        for (const Attribute& each : attributes.all()) {
            add(each.name.c_str(), each.bytes.data(), each.kind, value_count(each));
        }
    }

    FieldList(const FieldList&) = delete;
    const nvinfer1::PluginFieldCollection* get() const { return &collection_; }

private:
    void add(const char* name, const void* data, Kind kind, size_t count) {
        fields_.emplace_back(name, data, field_type(kind), static_cast<int32_t>(count));
        collection_.nbFields = static_cast<int32_t>(fields_.size());
        collection_.fields = fields_.data();
    }

    std::vector<nvinfer1::PluginField> fields_;
    nvinfer1::PluginFieldCollection collection_{};
};

class Binding {
public:
    Binding(const OperatorType& of, Attributes given)
        : type(of), attributes(std::move(given)), op_(of.make(attributes)) {}

    int32_t output_count() const { return static_cast<int32_t>(op_->outputs.size()); }
    nvinfer1::DataType output_type(int32_t index) const { return data_type(op_->outputs[index].kind); }

    nvinfer1::DimsExprs output_shape(
        int32_t index, const nvinfer1::DimsExprs* inputs, int32_t count, nvinfer1::IExprBuilder& builder) const {
        nvinfer1::DimsExprs shape{};
        for (const Extent& extent : op_->outputs[index].extents) {
            // Inputs of the wrong number or rank get a placeholder here, and are refused by `supports`.
            const bool copied = extent.input >= 0 && extent.input < count && extent.value < inputs[extent.input].nbDims;
            shape.d[shape.nbDims++] =
                copied ? inputs[extent.input].d[extent.value] : builder.constant(extent.input < 0 ? extent.value : 1);
        }
        return shape;
    }

    bool supports(int32_t position, const nvinfer1::PluginTensorDesc& tensor, int32_t input_count) const noexcept {
        return guarded(type, false, [&] {
            require_inputs(input_count);
            const bool input = position < input_count;
            if (input) op_->check_input(position, shape_of(tensor.dims));
            const Kind kind = input ? op_->inputs[position].kind : op_->outputs.at(position - input_count).kind;
            return tensor.format == nvinfer1::TensorFormat::kLINEAR && tensor.type == data_type(kind);
        });
    }

    // Below, `dims(i)` gives the dimensions of input i.
    template <typename GetDims>
    int32_t check(int32_t count, GetDims dims) const noexcept {
        return guarded(type, 1, [&] {
            shapes(count, dims);
            return 0;
        });
    }

    template <typename GetDims>
    size_t workspace(int32_t count, GetDims dims) const noexcept {
        return guarded(type, size_t{0}, [&] { return op_->workspace(shapes(count, dims).data()); });
    }

    int32_t enqueue(const nvinfer1::PluginTensorDesc* tensors, const void* const* in, void* const* out, void* workspace,
        cudaStream_t stream) const noexcept {
        return guarded(type, 1, [&] {
            const auto given = shapes(op_->inputs.size(), [&](size_t i) { return tensors[i].dims; });
            if (given[0][0] == 0) return 0;
            require(workspace || !op_->workspace(given.data()), "it was given no workspace");
            const cudaError_t status = op_->run(given.data(), in, out, workspace, stream);
            if (status != cudaSuccess) throw std::runtime_error(cudaGetErrorString(status));
            return 0;
        });
    }

    const OperatorType& type;
    const Attributes attributes;

private:
    static nvinfer1::DataType data_type(Kind kind) {
        return kind == Kind::kInt32 ? nvinfer1::DataType::kINT32 : nvinfer1::DataType::kFLOAT;
    }

    static Shape shape_of(const nvinfer1::Dims& dims) {
        Shape shape = {std::min(std::max(dims.nbDims, 0), 8), {}};
        std::copy_n(dims.d, shape.rank, shape.size);
        return shape;
    }

    void require_inputs(size_t count) const {
        if (count == op_->inputs.size()) return;
        throw std::invalid_argument(
            "it has " + std::to_string(count) + " inputs, not " + std::to_string(op_->inputs.size()));
    }

    template <typename GetDims>
    std::array<Shape, BE_MAX_HEADS> shapes(size_t count, GetDims dims) const {
        require_inputs(count);
        std::array<Shape, BE_MAX_HEADS> all{};
        for (size_t i = 0; i < count; ++i) all.at(i) = shape_of(dims(i));
        op_->check(all.data());
        return all;
    }

    std::shared_ptr<const Operator> op_;
};

}  // namespace build_engine
