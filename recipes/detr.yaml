# DETR, trained on COCO by Facebook. Its labels, mean and std come with it, and `build-engine init` wrote `head` and
# `detect`. Needs torch, transformers and timm.
schema: 1
name: detr
source:
  kind: pytorch
  model: hf://facebook/detr-resnet-50
  inputs:
    pixel_values: [N, 3, 384, 512]
head: detr
detect: {score: 0.5, max_detections: 100}
