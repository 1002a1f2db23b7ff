# ResNet-50, trained on ImageNet by Microsoft. Its labels, mean and std come with it. Needs torch and transformers.
schema: 1
name: resnet50
source:
  kind: pytorch
  model: hf://microsoft/resnet-50
precision: fp16
checks: {samples: samples} # four drawings; put pictures from your own camera in their place
profiles:
  default: {batch: [1, 1, 4]}
