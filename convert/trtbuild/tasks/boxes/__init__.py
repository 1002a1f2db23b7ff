"""Objects as boxes, with their instance masks, keypoints or angles."""
