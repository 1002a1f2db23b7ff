# Yolo-Fastest 1.1 XL at 320x320, trained on COCO by dog-qiuqiu. A 4 MB download that builds in seconds.
schema: 1
name: yolo-fastest
source:
  kind: darknet
  cfg:
    url: https://raw.githubusercontent.com/dog-qiuqiu/Yolo-Fastest/96a2900d163196c396e73f3fdab04ca4dd9a2f70/ModelZoo/yolo-fastest-1.1_coco/yolo-fastest-1.1-xl.cfg
    sha256: c458427acc4fbeabceff4528ef7b65b066c0308ce599460f8ba299eba63abad3
  weights:
    url: https://raw.githubusercontent.com/dog-qiuqiu/Yolo-Fastest/96a2900d163196c396e73f3fdab04ca4dd9a2f70/ModelZoo/yolo-fastest-1.1_coco/yolo-fastest-1.1-xl.weights
    sha256: fac5fb41786c1f38f04972a658443b189f48720d7d117f9a044100e98a35b0c5
labels: coco-labels.txt # the 80 categories of the COCO data set (cocodataset.org)
detect: {score: 0.25, iou: 0.45, max_detections: 100}
precision: fp16
checks: {samples: samples} # four drawings; put pictures from your own camera in their place
profiles:
  single: {batch: 1}
  rig: {batch: [1, 4, 8]}
