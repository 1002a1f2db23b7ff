#include "run/model.hpp"

#include <algorithm>

#include "formats/manifest.hpp"

namespace trtbuild {
namespace {

std::size_t indexOf(const Strings& names, const std::string& name, const std::string& what) {
    const auto found = std::find(names.begin(), names.end(), name);
    if (found != names.end()) return static_cast<std::size_t>(found - names.begin());
    throw usageError(
        name.empty() ? "the engine has several " + what + "s" : "the engine has no " + what + " '" + name + "'",
        "it has " + join(names), "name one of these");
}

Error undescribed(const std::string& what) {
    return Error(Error::kFailed, "the manifest does not describe the engine", "it lacks " + what, kRecopy);
}

}  // namespace

Model::Model(const Json& manifest) : description(manifest["model"]), labels(description["labels"].texts()) {
    Strings hidden;
    for (const Json& tensor : manifest["engine"]["tensors"].items) {
        const Json& output = description["state"][tensor["name"].text];
        if (output.isNull()) continue;
        for (const std::string& name : {tensor["name"].text, output.text}) {
            state.push_back({name, DataType::kFloat32, tensor["shape"].integers(), nullptr, nullptr});
            hidden.push_back(name);
        }
    }
    for (const Json& tensor : manifest["engine"]["tensors"].items) {
        if (contains(hidden, tensor["name"].text)) continue;
        // The engine itself is asked for the type.
        const Tensor described{tensor["name"].text, DataType::kFloat32, tensor["shape"].integers(), nullptr, nullptr};
        (tensor["mode"].text == "input" ? inputs : outputs).push_back(described);
    }
    for (const Tensor& tensor : inputs) tensorNames.push_back(tensor.name);
    for (const Tensor& tensor : outputs) tensorNames.push_back(tensor.name);
    tensorNames.insert(tensorNames.end(), hidden.begin(), hidden.end());
    for (const Json& listed : manifest["engine"]["profiles"].items) {
        profileNames.push_back(listed["name"].text);
        Profile& added = *profiles.emplace(profiles.end());
        for (const Tensor& tensor : inputs) {
            added.least.push_back(listed["shapes"][tensor.name]["min"].integers());
            added.most.push_back(listed["shapes"][tensor.name]["max"].integers());
            if (added.least.back().size() != tensor.shape.size() || added.most.back().size() != tensor.shape.size()) {
                throw undescribed("the shapes of '" + tensor.name + "' in the profile " + profileNames.back());
            }
        }
    }
    if (inputs.empty() || outputs.empty() || profiles.empty()) throw undescribed("its inputs, outputs or profiles");
}

std::size_t Model::profile(const std::string& name) const {
    return name.empty() ? 0 : indexOf(profileNames, name, "profile");
}

std::size_t Model::input(const std::string& name) const {
    if (name.empty() && inputs.size() == 1) return 0;
    return indexOf({tensorNames.begin(), tensorNames.begin() + static_cast<long>(inputs.size())}, name, "input");
}

std::string show(const Shape& shape) {
    Strings sizes;
    for (const std::int64_t size : shape) sizes.push_back(std::to_string(size));
    return "[" + join(sizes) + "]";
}

}  // namespace trtbuild
