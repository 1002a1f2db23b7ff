# DETR, trained on COCO by Facebook. For each of 100 queries it gives `logits`, the last class being "no object", and
# `pred_boxes`: centre and size from 0 to 1. Needs torch, transformers and timm.
schema: 1
name: detr
source:
  kind: pytorch
  model: hf://facebook/detr-resnet-50
  inputs:
    pixel_values: [N, 3, 384, 512]
