# A small detector for three classes in Ultralytics' model format. Each row: input layers, repeats, module, arguments.
nc: 3
backbone:
  - [-1, 1, Conv, [16, 5, 4]] # 0: stride 4
  - [-1, 1, Conv, [32, 3, 2]] # 1: stride 8
  - [-1, 1, C2f, [32, true]] # 2
  - [-1, 1, Conv, [64, 3, 2]] # 3: stride 16
  - [-1, 1, SPPF, [64, 3]] # 4
head:
  - [4, 1, nn.Upsample, [null, 2, nearest]] # 5
  - [[5, 2], 1, Concat, [1]] # 6
  - [-1, 1, Conv, [48, 3, 1]] # 7
  - [[7, 4], 1, Detect, [nc]]
