# A per-pixel linear classifier in Keras at batch 8. The build fails unless each of eight pictures gets the answer
# that it gets alone. Needs tensorflow and tf2onnx.
schema: 1
name: pixel-classifier
source:
  kind: tensorflow
  model: models/pixel_classifier.py:build
labels: [sky, vegetation, road, marking]
profiles:
  cameras: {batch: [1, 8, 8]}
