// Typed results of an engine with `lidar`, and the head pointpillars or centerpoint.

#ifndef TRTBUILD_LIDAR_HPP
#define TRTBUILD_LIDAR_HPP

#include <vector>

#include "trtbuild/results.hpp"

namespace trtbuild {

// In the cloud's own frame, in metres.
struct Box3d {
    int classIndex;
    const char* label;  // empty if the bundle has none for it
    float score;
    float x, y, z;  // of its centre
    float length, width, height;
    float yaw;  // of its length, in radians from x towards y
    bool hasVelocity;
    float velocityX, velocityY;  // in metres a second
};

struct CloudCounts {
    int points;  // that were given
    int inRange;
    int pillars;     // the cells with a point, which may be more than the engine has room for
    int crowdedOut;  // the points that found their pillar full
};

// The best comes first. Reuse `into` to avoid allocating. `Results::limitsHit` says whether objects may be missing.
void boxes3d(const Results& results, std::vector<Box3d>& into);

CloudCounts cloudCounts(const Results& results);

}  // namespace trtbuild

#endif
