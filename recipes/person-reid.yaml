# OpenVINO's person-reidentification-retail-0288 (Apache-2.0). It gives an embedding of the crop of one person.
schema: 1
name: person-reid
source:
  kind: onnx
  model:
    url: https://raw.githubusercontent.com/Kazuhito00/MOT-Tracking-by-Detection-Pipeline/e50a76b8b430b778276e7fd04fd4cafd5d45eab2/Tracker/person_reid/model/person-reidentification-retail-0288.onnx
    sha256: f3966d905e7232026aa8b814c328231a7b45c5b6b4dd32f886894223c4441b80
head: embedding
image: {channels: bgr, scale: 1, mean: 0, std: 1}
precision: fp16
# checks: {samples: people} # crops of one person each
# accuracy: {data: Market-1501, max_drop: 0.01}
