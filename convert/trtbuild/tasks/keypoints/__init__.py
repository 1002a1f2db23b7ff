"""The keypoints of the one person or thing that a crop shows."""
