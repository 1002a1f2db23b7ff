"""The tensors of an engine that is built with `lidar`."""

POINTS = "points"
POINT_COUNT = "num_points"
PILLARS = "pillars"
PILLAR_MAP = "pillar_map"
PILLAR_COUNTS = "pillar_counts"
CLOUD_COUNTS = "cloud_counts"  # the engine's output that repeats `PILLAR_COUNTS`

VOXELIZED = (PILLARS, PILLAR_MAP, PILLAR_COUNTS)  # what voxelising gives, and what an engine with no plugin takes
