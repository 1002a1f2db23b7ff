#include "trtbuild/lidar.hpp"

#include <algorithm>

namespace trtbuild {

void boxes3d(const Results& results, std::vector<Box3d>& into) {
    const Tensor& boxes = results.tensor("boxes_3d");
    const Tensor& scores = results.tensor("scores");
    const Tensor& classes = results.tensor("classes");
    const std::vector<Tensor>& all = results.tensors();
    const auto velocities =
        std::find_if(all.begin(), all.end(), [](const Tensor& each) { return each.name == "velocities"; });
    const double count = std::min(results.tensor("num_detections").at(0), static_cast<double>(scores.count()));

    into.clear();
    for (std::size_t index = 0; static_cast<double>(index) < count; ++index) {
        const auto number = [&](std::size_t place) { return static_cast<float>(boxes.at(7 * index + place)); };
        Box3d box{};
        box.classIndex = static_cast<int>(classes.at(index));
        box.label = results.label(box.classIndex);
        box.score = static_cast<float>(scores.at(index));
        box.x = number(0);
        box.y = number(1);
        box.z = number(2);
        box.length = number(3);
        box.width = number(4);
        box.height = number(5);
        box.yaw = number(6);
        box.hasVelocity = velocities != all.end();
        if (box.hasVelocity) {
            box.velocityX = static_cast<float>(velocities->at(2 * index));
            box.velocityY = static_cast<float>(velocities->at(2 * index + 1));
        }
        into.push_back(box);
    }
}

CloudCounts cloudCounts(const Results& results) {
    const Tensor& counts = results.tensor("cloud_counts");
    const auto count = [&](std::size_t place) { return static_cast<int>(counts.at(place)); };
    return {count(0), count(1), count(2), count(3)};
}

}  // namespace trtbuild
