# TwinLiteNet, trained on BDD100K (MIT licence). It gives two masks, `da` for the drivable area and `ll` for lane lines.
# `build-engine init` wrote `head` and `segment`.
schema: 1
name: twinlitenet
source:
  kind: onnx
  model:
    url: https://raw.githubusercontent.com/harrylal/TwinLiteNet-onnxruntime/d3fa3d453f31094d6f991d43efb41142204cb873/models/best.onnx
    sha256: f505b56bd7c9e4e38b2928373aa4daa191a9a398e07e1fb340024b9ce84d4285
head: semantic
segment: {}
precision: fp16
