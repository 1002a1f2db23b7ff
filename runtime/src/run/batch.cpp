#include "run/batch.hpp"

#include <algorithm>

namespace trtbuild {

Batch::Batch(const Model& model, std::size_t profile)
    : frames(model.inputs.size()), shapes(model.profiles[profile].most), model_(model), profile_(profile) {}

void Batch::clear() {
    for (auto& ofInput : frames) ofInput.clear();
}

void Batch::stack() {
    for (std::size_t input = 0; input < frames.size(); ++input) {
        const auto& all = frames[input];
        const auto isAlike = [&](const Frame::State* frame) { return frame->isPicture == all[0]->isPicture; };
        const bool stacks = !all.empty() && std::all_of(all.begin(), all.end(), isAlike) &&
                            (all[0]->isPicture ? stackPictures(input) : stackArrays(input));
        if (!stacks || !isInProfile(input)) throw refusal(input);
    }
}

// Pictures fill the axes before a frame's own. All but the first of those are fixed: a rig's cameras.
bool Batch::stackPictures(std::size_t input) {
    Shape& shape = shapes[input] = model_.profiles[profile_].most[input];
    const std::size_t leading = shape.size() - frames[input][0]->shape.size();
    const auto count = static_cast<std::int64_t>(frames[input].size());
    if (!leading) return count == 1;
    std::int64_t rig = 1;
    for (std::size_t axis = 1; axis < leading; ++axis) rig *= shape[axis];
    shape[0] = rig > 0 ? count / rig : 0;
    return shape[0] * rig == count;
}

// Arrays are joined along their first axis.
bool Batch::stackArrays(std::size_t input) {
    Shape& shape = shapes[input] = frames[input][0]->shape;
    for (std::size_t i = 1; i < frames[input].size(); ++i) {
        const Shape& next = frames[input][i]->shape;
        if (shape.empty() || !std::equal(shape.begin() + 1, shape.end(), next.begin() + 1)) return false;
        shape[0] += next[0];
    }
    return true;
}

bool Batch::isInProfile(std::size_t input) const {
    const Profile& profile = model_.profiles[profile_];
    for (std::size_t axis = 0; axis < shapes[input].size(); ++axis) {
        const std::int64_t size = shapes[input][axis];
        if (size < profile.least[input][axis] || size > profile.most[input][axis]) return false;
    }
    return true;
}

Error Batch::refusal(std::size_t input) const {
    const std::string name = "'" + model_.inputs[input].name + "'";
    if (frames[input].empty()) return usageError("no frame was given for " + name, "", "give one for every input");
    Strings ranges;
    for (std::size_t i = 0; i < model_.profiles.size(); ++i) {
        const Shape &least = model_.profiles[i].least[input], &most = model_.profiles[i].most[input];
        ranges.push_back(model_.profileNames[i] + " takes " + show(least) + (least == most ? "" : " to " + show(most)));
    }
    const std::string given = std::to_string(frames[input].size()) + " of " + show(frames[input][0]->shape);
    return usageError("the profile " + model_.profileNames[profile_] + " does not take " + given + " for " + name,
                      join(ranges, "\n"), "use a context of a profile that does, or add one to the recipe");
}

}  // namespace trtbuild
