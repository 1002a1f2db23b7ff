#include "operators/operator.h"

namespace build_engine {

const std::vector<OperatorType>& operator_types() {
    static const std::vector<OperatorType> types = {
        camera_type(), crop_and_resize_type(), proposal_type(), voxelize_type(), yolo_detect_type()};
    return types;
}

}  // namespace build_engine
