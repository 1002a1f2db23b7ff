"""Detectors of boxes in space, from a point cloud."""
