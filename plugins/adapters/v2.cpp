// IPluginV2DynamicExt, for TensorRT 8. The creators register themselves when the library is opened.
#include "adapters/binding.h"

#if BUILD_ENGINE_PLUGIN_INTERFACE == 2

#include <dlfcn.h>

#include <list>

// From 8.5 on IPluginV2 is deprecated, yet it is what a creator has to return.
#pragma GCC diagnostic ignored "-Wdeprecated-declarations"

namespace build_engine {
namespace {

using namespace nvinfer1;

class Plugin final : public IPluginV2DynamicExt {
public:
    Plugin(const Binding& binding, const std::string& space)
        : binding_(binding), saved_(binding.attributes.serialize()), namespace_(space) {}

    const char* getPluginType() const noexcept override { return binding_.type.name; }
    const char* getPluginVersion() const noexcept override { return binding_.type.version; }
    const char* getPluginNamespace() const noexcept override { return namespace_.c_str(); }
    void setPluginNamespace(const char* space) noexcept override { namespace_ = space ? space : ""; }
    int32_t initialize() noexcept override { return 0; }
    void terminate() noexcept override {}
    void destroy() noexcept override { delete this; }
    size_t getSerializationSize() const noexcept override { return saved_.size(); }
    int32_t getNbOutputs() const noexcept override { return binding_.output_count(); }

    void serialize(void* buffer) const noexcept override {
        std::copy(saved_.begin(), saved_.end(), static_cast<char*>(buffer));
    }

    IPluginV2DynamicExt* clone() const noexcept override {
        return guarded<Plugin*>(binding_.type, nullptr, [&] { return new Plugin(binding_, namespace_); });
    }

    DataType getOutputDataType(int32_t index, const DataType*, int32_t) const noexcept override {
        return binding_.output_type(index);
    }

    DimsExprs getOutputDimensions(
        int32_t index, const DimsExprs* inputs, int32_t count, IExprBuilder& builder) noexcept override {
        return binding_.output_shape(index, inputs, count, builder);
    }

    bool supportsFormatCombination(
        int32_t position, const PluginTensorDesc* tensors, int32_t input_count, int32_t) noexcept override {
        return binding_.supports(position, tensors[position], input_count);
    }

    void configurePlugin(
        const DynamicPluginTensorDesc*, int32_t, const DynamicPluginTensorDesc*, int32_t) noexcept override {}

    size_t getWorkspaceSize(
        const PluginTensorDesc* inputs, int32_t count, const PluginTensorDesc*, int32_t) const noexcept override {
        return binding_.workspace(count, [&](size_t i) { return inputs[i].dims; });
    }

    int32_t enqueue(const PluginTensorDesc* tensors, const PluginTensorDesc*, const void* const* in, void* const* out,
        void* workspace, cudaStream_t stream) noexcept override {
        return binding_.enqueue(tensors, in, out, workspace, stream);
    }

private:
    Binding binding_;
    std::vector<char> saved_;
    std::string namespace_;
};

class Creator final : public IPluginCreator {
public:
    explicit Creator(const OperatorType& type) : type_(type), fields_(type) {}

    const char* getPluginName() const noexcept override { return type_.name; }
    const char* getPluginVersion() const noexcept override { return type_.version; }
    const char* getPluginNamespace() const noexcept override { return namespace_.c_str(); }
    void setPluginNamespace(const char* space) noexcept override { namespace_ = space ? space : ""; }
    const PluginFieldCollection* getFieldNames() noexcept override { return fields_.get(); }

    IPluginV2* createPlugin(const char*, const PluginFieldCollection* fields) noexcept override {
        return guarded<Plugin*>(type_, nullptr, [&] { return new Plugin({type_, read_fields(fields)}, namespace_); });
    }

    IPluginV2* deserializePlugin(const char*, const void* data, size_t size) noexcept override {
        return guarded<Plugin*>(
            type_, nullptr, [&] { return new Plugin({type_, Attributes::deserialize(data, size)}, namespace_); });
    }

private:
    const OperatorType& type_;
    FieldList fields_;
    std::string namespace_;
};

// Looks TensorRT up when loaded and not when linked, so that building needs only its headers: the pip package has
// no libnvinfer.so to link with, and a cross-build has none for the board.
struct Registration {
    Registration() {
        const std::string name = "libnvinfer.so." + std::to_string(NV_TENSORRT_MAJOR);
        void* tensorrt = dlopen(name.c_str(), RTLD_LAZY);
        void* find_registry = tensorrt ? dlsym(tensorrt, "getPluginRegistry") : nullptr;
        if (!find_registry) {
            std::fprintf(stderr, "build-engine's plugins cannot be registered: %s\n", dlerror());
            return;
        }
        IPluginRegistry* registry = reinterpret_cast<IPluginRegistry* (*)()>(find_registry)();
        for (const OperatorType& type : operator_types()) {
            creators.emplace_back(type);
            registry->registerCreator(creators.back(), "");
        }
    }

    std::list<Creator> creators;
} registration;

}  // namespace
}  // namespace build_engine

#endif
