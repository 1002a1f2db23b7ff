# PointPillars, trained on KITTI by OpenPCDet, as NVIDIA's CUDA-PointPillars exports it (Apache-2.0).
schema: 1
name: pointpillars
source:
  kind: onnx
  model:
    url: https://media.githubusercontent.com/media/NVIDIA-AI-IOT/CUDA-PointPillars/ce7e2bd694c90207435c8751d61cdb38d48a9f4c/model/pointpillar.onnx
    sha256: b48eada794191301b1255a327542b772152fd9a9364b2c7c184e11e58bcbf517
labels: [Car, Pedestrian, Cyclist]
lidar: {range: [0, -39.68, -3, 69.12, 39.68, 1], cell: [0.16, 0.16], points: 32, pillars: 16000}
head:
  name: pointpillars
  anchor_boxes: [[3.9, 1.6, 1.56, -1.78], [0.8, 0.6, 1.73, -0.6], [1.76, 0.6, 1.73, -0.6]]
detect3d: {score: 0.1, iou: 0.01}
precision: fp16
