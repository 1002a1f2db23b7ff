// Prints a line of JSON for each typed result that the bundle's head gives.
#include <cmath>
#include <cstdio>
#include <trtbuild/crops.hpp>
#include <trtbuild/dense.hpp>
#include <trtbuild/error.hpp>
#include <trtbuild/lidar.hpp>
#include <trtbuild/results.hpp>

using namespace trtbuild;

namespace {

template <class Work>
void ifGiven(Work work) {
    try {
        work();
    } catch (const Error& error) {
        if (error.kind() != Error::kUsage) throw;
    }
}

void printDetection(const Results& results, const Detection& found) {
    const Box& box = found.box;
    std::printf(R"({"row": %zu, "class": %d, "label": "%s", "score": %.9g, "box": [%.9g, %.9g, %.9g, %.9g])", found.row,
                found.classIndex, found.label, found.score, box.x1, box.y1, box.x2, box.y2);
    if (const RotatedBox* r = found.rotated) {
        std::printf(R"(, "rotated": [%.9g, %.9g, %.9g, %.9g, %.9g])", r->x, r->y, r->width, r->height, r->radians);
    }
    std::printf(R"(, "keypoints": [)");
    for (const Keypoint& point : found.keypoints) {
        std::printf("%s[%.9g, %.9g, %.9g]", &point == found.keypoints.begin() ? "" : ", ", point.x, point.y,
                    point.score);
    }
    std::printf("]");
    ifGiven([&] {
        InstanceMask mask;
        results.mask(found, mask);
        std::printf(R"(, "place": [%d, %d, %d, %d], "mask": ")", mask.left, mask.top, mask.width, mask.height);
        for (const std::uint8_t pixel : mask.pixels) std::putchar('0' + pixel);
        std::putchar('"');
    });
    std::printf(", \"limits_hit\": %d}\n", results.limitsHit(found.row));
}

void printBoxes3d(const Results& results) {
    std::vector<Box3d> boxes;
    boxes3d(results, boxes);
    for (const Box3d& box : boxes) {
        std::printf(R"({"class": %d, "label": "%s", "score": %.9g, )", box.classIndex, box.label, box.score);
        std::printf(R"("box": [%.9g, %.9g, %.9g, %.9g, %.9g, %.9g, %.9g])", box.x, box.y, box.z, box.length, box.width,
                    box.height, box.yaw);
        if (box.hasVelocity) std::printf(R"(, "velocity": [%.9g, %.9g])", box.velocityX, box.velocityY);
        std::printf("}\n");
    }
    const CloudCounts counts = cloudCounts(results);
    std::printf("[%d, %d, %d, %d]\n", counts.points, counts.inRange, counts.pillars, counts.crowdedOut);
}

void printPixel(const char* before, float value) {
    if (std::isnan(value)) {
        std::printf("%sNaN", before);
    } else {
        std::printf("%s%.9g", before, value);
    }
}

void printPixel(const char* before, Motion motion) {
    printPixel(before, motion.x);
    printPixel(", ", motion.y);
}

template <class Map>
void printMap(const char* kind, const Map& map) {
    std::printf(R"({"kind": "%s", "size": [%d, %d], "values": [)", kind, map.width, map.height);
    for (int i = 0; i < map.width * map.height; ++i) printPixel(i ? ", " : "", map.at(i % map.width, i / map.width));
    std::printf("]}\n");
}

void printCrop(const Results& results, std::size_t row) {
    ifGiven([&] {
        const Embedding own = embedding(results, row);
        std::printf("[%.9g", similarity(own, embedding(results)));
        for (const float value : own) std::printf(", %.9g", value);
        std::printf("]\n");
    });
    ifGiven([&] {
        const char* before = "[";
        for (const Keypoint& point : keypoints(results, row)) {
            std::printf("%s%.9g, %.9g, %.9g", before, point.x, point.y, point.score);
            before = ", ";
        }
        std::printf("]\n");
    });
    ifGiven([&] {
        Text read;
        text(results, read, row);
        std::printf("{\"text\": \"%s\", \"score\": %.9g}\n", read.text.c_str(), read.score);
    });
}

}  // namespace

void printTyped(const Results& results, std::size_t rows) {
    ifGiven([&] { printBoxes3d(results); });
    for (std::size_t row = 0; row < rows; ++row) {
        printCrop(results, row);
        ifGiven([&] { printMap("depth", depth(results, row)); });
        ifGiven([&] { printMap("relative_depth", relativeDepth(results, row)); });
        ifGiven([&] { printMap("inverse_depth", inverseDepth(results, row)); });
        ifGiven([&] { printMap("disparity", disparity(results, row)); });
        ifGiven([&] { printMap("flow", flow(results, row)); });
        ifGiven([&] {
            for (const Detection found : results.detections(row)) printDetection(results, found);
        });
        ifGiven([&] {
            for (std::size_t output = 0;; ++output) {
                const ClassMask mask = results.classMask(row, output);
                std::printf(R"({"row": %zu, "output": %zu, "classes": [)", row, output);
                for (int i = 0; i < mask.width * mask.height; ++i) {
                    std::printf("%s%d", i ? ", " : "", mask.at(i % mask.width, i / mask.width));
                }
                std::printf("]}\n");
            }
        });
        ifGiven([&] {
            std::vector<Classification> best;
            results.bestClasses(3, best, row);
            for (const Classification& one : best) {
                std::printf("{\"row\": %zu, \"class\": %d, \"label\": \"%s\", \"score\": %.9g}\n", row, one.classIndex,
                            one.label, one.score);
            }
        });
    }
}
