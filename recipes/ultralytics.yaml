# An Ultralytics detector, from its model YAML to detections. Needs ultralytics.
schema: 1
name: ultralytics
source:
  kind: ultralytics
  model: models/small-detector.yaml # has no weights, so the bundle is marked untrained; put your best.pt here
  width: 320
  height: 256
labels: [vehicle, pedestrian, cyclist]
detect: {score: 0.25, iou: 0.45, max_detections: 100}
precision: fp16
checks: {samples: samples} # four drawings; put pictures from your own camera in their place
profiles:
  rig: {batch: [1, 2, 4]}
