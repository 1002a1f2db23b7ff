"""Where data sets keep the label and the second picture of each first picture. Paths here have no suffix."""

from typing import NamedTuple


class DataLayout(NamedTuple):
    picture: str  # a pattern for what follows the folder `top`
    labels: tuple[str, ...]  # filled from its groups, and below `top`; the first that exists counts
    second: str = ""  # likewise. Without one, a flow's is the next frame.


def _folders(pictures: str, labels: str, second: str = "") -> DataLayout:
    """Folders side by side, in which the same path leads to one sample's files."""
    homes = tuple(f"{home}/{{rest}}" for home in labels.split())
    return DataLayout(f"(?P<folder>{pictures})/(?P<rest>.+)", homes, second and f"{second}/{{rest}}")


_NAME = "(?P<name>[^/]+)"
_PICTURES = "[Ii]mages?|imgs?|rgb|RGB|colou?r|frames"
_ANY_LABELS = "labels gt ground_truth groundtruth"
_DISPARITIES = f"disparity disparities disp disp_occ_0 disp_occ disp_noc_0 disp_noc {_ANY_LABELS}"
_FLOWS = f"flow flows flow_occ flow_noc {_ANY_LABELS}"

DEPTH = (
    _folders(f"{_PICTURES}|image_2|left", f"depth depths Depth depth_maps groundtruth_depth {_ANY_LABELS}"),
    # KITTI's selection, and its drives
    DataLayout(
        "image/(?P<drive>.+)_image_(?P<frame>[0-9]{10}.*)", ("groundtruth_depth/{drive}_groundtruth_depth_{frame}",)
    ),
    DataLayout(f"(?P<folder>image_0[23])/data/{_NAME}", ("proj_depth/groundtruth/{folder}/{name}",)),
    DataLayout(f"rgb_{_NAME}", ("sync_depth_{name}", "depth_{name}")),  # NYU
    DataLayout("(?P<name>[^/]+?)(_rgb|_image|_colou?r)?", ("{name}_depth",)),
    DataLayout(_NAME, ("{name}",)),
)
STEREO = (
    # KITTI 2015 and 2012
    _folders("image_2", _DISPARITIES, "image_3"),
    _folders("colored_0", _DISPARITIES, "colored_1"),
    _folders("image_0", _DISPARITIES, "image_1"),
    _folders("left", _DISPARITIES, "right"),
    _folders("images/left", _DISPARITIES, "images/right"),
    _folders("left_images", _DISPARITIES, "right_images"),
    # Scene Flow, and any set with left/ and right/ further down
    DataLayout(
        f"(?P<folder>frames_[a-z]+|{_PICTURES})/(?P<scene>(.+/)?)left/{_NAME}",
        ("disparity/{scene}left/{name}", "disparity/{scene}{name}"),
        "{folder}/{scene}right/{name}",
    ),
    DataLayout("im0", ("disp0GT", "disp0"), "im1"),  # Middlebury and ETH3D
    DataLayout("(?P<name>([^/]+[_-])?)left", ("{name}disparity", "{name}disp"), "{name}right"),
)
FLOW = (
    _folders(f"{_PICTURES}|image_2|colored_0|image_0|clean|final", _FLOWS),  # with KITTI and Sintel
    DataLayout(f"{_NAME}_img1", ("{name}_flow",), "{name}_img2"),  # Flying Chairs
    DataLayout("other-data/(?P<scene>[^/]+)/frame10", ("other-gt-flow/{scene}/flow10",)),  # Middlebury
    DataLayout("frame(?P<number>_?[0-9]+)", ("flow{number}",)),
    DataLayout(_NAME, ("{name}", "{name}_flow")),
)
