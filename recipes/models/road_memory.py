"""A small video segmenter that remembers earlier frames in a convolutional GRU."""

import torch
from torch import nn


class RoadMemory(nn.Module):
    def __init__(self, width: int = 8, classes: int = 3) -> None:
        super().__init__()
        self.encode = nn.Conv2d(3, width, 5, stride=4, padding=2)
        self.gates = nn.Conv2d(2 * width, 2 * width, 3, padding=1)
        self.candidate = nn.Conv2d(2 * width, width, 3, padding=1)
        self.classify = nn.Conv2d(width, classes, 1, bias=False)

    def forward(self, image: torch.Tensor, memory: torch.Tensor) -> dict[str, torch.Tensor]:
        features = self.encode(image).relu()
        update, reset = self.gates(torch.cat([features, memory], 1)).sigmoid().chunk(2, 1)
        candidate = self.candidate(torch.cat([features, reset * memory], 1)).tanh()
        memory = memory + update * (candidate - memory)
        return {"scores": self.classify(memory), "memory_next": memory}


def build() -> nn.Module:
    return RoadMemory()
