// IPluginV3, for TensorRT 10 and later and for TensorRT-RTX. IPluginRegistry::loadLibrary asks for the creators.
#include "adapters/binding.h"

#if BUILD_ENGINE_PLUGIN_INTERFACE == 3

#include <list>

namespace build_engine {
namespace {

using namespace nvinfer1;

class Plugin final : public IPluginV3, public IPluginV3OneCore, public IPluginV3OneBuild, public IPluginV3OneRuntime {
public:
    explicit Plugin(const Binding& binding) : binding_(binding), saved_(binding_.attributes) {}

    const char* getPluginName() const noexcept override { return binding_.type.name; }
    const char* getPluginVersion() const noexcept override { return binding_.type.version; }
    const char* getPluginNamespace() const noexcept override { return ""; }
    int32_t getNbOutputs() const noexcept override { return binding_.output_count(); }
    const PluginFieldCollection* getFieldsToSerialize() noexcept override { return saved_.get(); }
    IPluginV3* attachToContext(IPluginResourceContext*) noexcept override { return clone(); }

    IPluginV3* clone() noexcept override {
        return guarded<Plugin*>(binding_.type, nullptr, [&] { return new Plugin(binding_); });
    }

    IPluginCapability* getCapabilityInterface(PluginCapabilityType capability) noexcept override {
        if (capability == PluginCapabilityType::kBUILD) return static_cast<IPluginV3OneBuild*>(this);
        if (capability == PluginCapabilityType::kRUNTIME) return static_cast<IPluginV3OneRuntime*>(this);
        return static_cast<IPluginV3OneCore*>(this);
    }

    int32_t getOutputDataTypes(DataType* types, int32_t count, const DataType*, int32_t) const noexcept override {
        if (count != binding_.output_count()) return 1;
        for (int32_t i = 0; i < count; ++i) types[i] = binding_.output_type(i);
        return 0;
    }

    int32_t getOutputShapes(const DimsExprs* inputs, int32_t input_count, const DimsExprs*, int32_t, DimsExprs* outputs,
        int32_t count, IExprBuilder& builder) noexcept override {
        if (count != binding_.output_count()) return 1;
        for (int32_t i = 0; i < count; ++i) outputs[i] = binding_.output_shape(i, inputs, input_count, builder);
        return 0;
    }

    bool supportsFormatCombination(
        int32_t position, const DynamicPluginTensorDesc* tensors, int32_t input_count, int32_t) noexcept override {
        return binding_.supports(position, tensors[position].desc, input_count);
    }

    int32_t configurePlugin(const DynamicPluginTensorDesc* inputs, int32_t count, const DynamicPluginTensorDesc*,
        int32_t) noexcept override {
        return binding_.check(count, [&](size_t i) { return inputs[i].max; });
    }

    size_t getWorkspaceSize(const DynamicPluginTensorDesc* inputs, int32_t count, const DynamicPluginTensorDesc*,
        int32_t) const noexcept override {
        return binding_.workspace(count, [&](size_t i) { return inputs[i].max; });
    }

    int32_t onShapeChange(
        const PluginTensorDesc* inputs, int32_t count, const PluginTensorDesc*, int32_t) noexcept override {
        return binding_.check(count, [&](size_t i) { return inputs[i].dims; });
    }

    int32_t enqueue(const PluginTensorDesc* tensors, const PluginTensorDesc*, const void* const* in, void* const* out,
        void* workspace, cudaStream_t stream) noexcept override {
        return binding_.enqueue(tensors, in, out, workspace, stream);
    }

private:
    Binding binding_;
    FieldList saved_;
};

class Creator final : public IPluginCreatorV3One {
public:
    explicit Creator(const OperatorType& type) : type_(type), fields_(type) {}

    const char* getPluginName() const noexcept override { return type_.name; }
    const char* getPluginVersion() const noexcept override { return type_.version; }
    const char* getPluginNamespace() const noexcept override { return ""; }
    const PluginFieldCollection* getFieldNames() noexcept override { return fields_.get(); }

    IPluginV3* createPlugin(const char*, const PluginFieldCollection* fields, TensorRTPhase) noexcept override {
        return guarded<Plugin*>(type_, nullptr, [&] { return new Plugin({type_, read_fields(fields)}); });
    }

private:
    const OperatorType& type_;
    FieldList fields_;
};

struct Creators {
    Creators() {
        for (const OperatorType& type : operator_types()) {
            owned.emplace_back(type);
            pointers.push_back(&owned.back());
        }
    }

    std::list<Creator> owned;
    std::vector<IPluginCreatorInterface*> pointers;
};

}  // namespace
}  // namespace build_engine

#pragma GCC visibility push(default)

extern "C" nvinfer1::IPluginCreatorInterface* const* getCreators(int32_t& count) {
    static const build_engine::Creators creators;
    count = static_cast<int32_t>(creators.pointers.size());
    return creators.pointers.data();
}

// TensorRT refuses a library without this function.
extern "C" void setLoggerFinder(nvinfer1::ILoggerFinder*) {}

#pragma GCC visibility pop

#endif
