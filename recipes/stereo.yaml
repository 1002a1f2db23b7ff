# A stereo network behind two rectified grey cameras. Put your own model's file, inputs and unit here;
# `build-engine init MODEL` measures the unit. The engine gives `disparity`, in the pixels of the left frame.
schema: 1
name: stereo
source: {kind: onnx, model: models/stereo.onnx}
head: {name: stereo, unit: pixels}
camera: {format: grey, width: 1280, height: 720, inputs: [left, right]}
precision: fp16
