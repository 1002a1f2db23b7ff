# A video segmenter with state. It shows the wiring: its weights are seeded. Needs torch.
schema: 1
name: road-memory
source:
  kind: pytorch
  model: models/road_memory.py:build
  inputs:
    image: [1, 3, 96, 128]
    memory: [1, 8, 24, 32]
state: {memory: memory_next}
head: semantic
labels: [other, road, marking]
segment: {}
checks: {samples: samples/} # the folder's pictures, in order, stand in for a drive
