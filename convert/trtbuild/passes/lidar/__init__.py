"""Puts voxelising and the scatter of pillars into a lidar model, and takes the voxelising out again."""
