// What a bundle's manifest says of its engine's inputs, outputs and profiles.
#pragma once

#include "base/json.hpp"
#include "trtbuild/error.hpp"
#include "trtbuild/results.hpp"

namespace trtbuild {

struct Profile {
    std::vector<Shape> least, most;  // of each input
};

struct Model {
    explicit Model(const Json& manifest);

    // Throw a usage Error that lists the choices. An empty name means the first profile, or the only input.
    std::size_t profile(const std::string& name) const;
    std::size_t input(const std::string& name) const;

    Json description;                           // the manifest's `model`
    Strings labels, profileNames, tensorNames;  // of the inputs, the outputs, and then `state`
    std::vector<Profile> profiles;
    std::vector<Tensor> inputs, outputs;
    std::vector<Tensor> state;  // each input that holds state, followed by the output that feeds it
};

std::string show(const Shape& shape);

inline Error usageError(const std::string& message, const std::string& cause, const std::string& fix) {
    return Error(Error::kUsage, message, cause, fix);
}

}  // namespace trtbuild
