"""Depth, disparity or motion for each pixel."""
