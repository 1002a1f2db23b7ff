# YOLOv3 at 608x608, from Darknet weights to detections.
schema: 1
name: yolov3
source:
  kind: darknet
  cfg: yolov3.cfg
  weights:
    url: https://pjreddie.com/media/files/yolov3.weights
    sha256: 523e4e69e1d015393a1b0a441cef1d9c7659e3eb2d7e15f793f060a21b32f297
    if_unreachable: untrained # builds with seeded weights and marks the bundle; remove it in a real recipe
labels: coco-labels.txt # the 80 categories of the COCO data set (cocodataset.org)
image: {resize: letterbox}
detect: {score: 0.25, iou: 0.45, max_detections: 100}
precision: fp16
profiles:
  single: {batch: 1}
  rig: {batch: [1, 4, 8]}
targets:
  - rtx
  - {target: drive-agx-orin, without_board: kit} # built over SSH if the hosts file has the board
