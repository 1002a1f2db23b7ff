# A small Faster R-CNN on our proposal and crop-and-resize plugins. It shows the wiring: its weights are seeded.
# Needs torch, TensorRT's headers and a CUDA compiler; `build-engine doctor` says what is missing.
schema: 1
name: faster-rcnn
source:
  kind: pytorch
  model: models/faster_rcnn.py:build
  inputs:
    images: [1, 3, 128, 128]
    crops: [1, 8, 32, 7, 7]
passes:
  - {run: "models/faster_rcnn.py:link", changes_answers: true}
plugins: [builtin]
profiles:
  default: {batch: [1, 1, 4]}
