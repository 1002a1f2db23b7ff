# NanoFlowNet, a trained optical flow for small drones (MIT licence). Needs tensorflow and tf2onnx.
# Its output is in no usual unit: about 4.8 make a pixel of the input.
schema: 1
name: nanoflownet
source:
  kind: tensorflow
  model:
    url: https://raw.githubusercontent.com/gemenerik/nanoflownet-cnns/70956d8ca3e7357748852a72582127b6556ad356/pretrained_models/nanoflownet/nanoflownet_unquantized.tflite
    sha256: fa5ed25465c0ea987dff22f44f64d25aa036072976407ec7e5ea99311203ca5c
head: {name: flow, unit: pixels, factor: 0.208}
image: {scale: 1, mean: 128, std: 128}
precision: fp16
