# RTMPose for COCO's 17 points, as MMDeploy exports it. Put its `end2end.onnx` beside this file.
schema: 1
name: rtmpose
source: {kind: onnx, model: end2end.onnx}
head: simcc
labels: [nose, left eye, right eye, left ear, right ear, left shoulder, right shoulder, left elbow, right elbow,
  left wrist, right wrist, left hip, right hip, left knee, right knee, left ankle, right ankle]
precision: fp16
# checks: {samples: people} # crops of one person each
# accuracy: {data: coco/annotations/person_keypoints_val2017.json, max_drop: 0.01}
profiles:
  default: {batch: [1, 4, 16]}
