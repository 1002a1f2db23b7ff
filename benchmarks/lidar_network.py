"""Trains a small pillar network with both heads, and exports each with its own encoder and backbone.

Needs only torch, onnx and NumPy. `lidar_accuracy.py` runs it. Usage: lidar_network.py FOLDER STEPS
"""

import math
import sys
from pathlib import Path

import numpy as np
import torch
from torch import nn
from torch.nn import functional

WIDTH = 32
BATCH = 2
ANCHORS = torch.tensor([[3.9, 1.6, 1.56, -1.78], [0.8, 0.6, 1.73, -0.6], [1.76, 0.6, 1.73, -0.6]])
DIRECTION_OFFSET = 0.78539
ANCHOR_OUTPUTS = {"cls_preds": 18, "box_preds": 42, "dir_cls_preds": 12}
CENTRE_OUTPUTS = {"heatmap": 3, "reg": 2, "height": 1, "dim": 3, "rot": 2, "vel": 2}


def block(inputs: int, outputs: int, stride: int = 1) -> nn.Module:
    return nn.Sequential(nn.Conv2d(inputs, outputs, 3, stride, 1, bias=False), nn.BatchNorm2d(outputs), nn.ReLU())


class Encoder(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.linear = nn.Linear(10, WIDTH, bias=False)
        self.norm = nn.BatchNorm1d(WIDTH)

    def forward(self, pillars: torch.Tensor) -> torch.Tensor:
        features = self.norm(self.linear(pillars.reshape(-1, 10))).relu()
        return features.reshape(len(pillars), -1, WIDTH).amax(1)


class Backbone(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.fine = nn.Sequential(block(WIDTH, WIDTH, 2), block(WIDTH, WIDTH))
        self.coarse = nn.Sequential(block(WIDTH, 48, 2), block(48, 48), nn.ConvTranspose2d(48, WIDTH, 2, 2), nn.ReLU())
        self.joined = block(WIDTH, 48)
        self.heads = nn.ModuleDict({k: nn.Conv2d(48, n, 1) for k, n in (ANCHOR_OUTPUTS | CENTRE_OUTPUTS).items()})
        for name in ("cls_preds", "heatmap"):
            nn.init.constant_(self.heads[name].bias, -4.6)
        self.wanted = list(self.heads)

    def forward(self, canvas: torch.Tensor) -> list[torch.Tensor]:
        fine = self.fine(canvas)
        features = self.joined(fine + self.coarse(fine))
        return [self.heads[name](features) for name in self.wanted]


class Scatter(torch.autograd.Function):
    """Only for the export, in which it is NVIDIA's plugin."""

    @staticmethod
    def forward(_: object, features: torch.Tensor, *others: torch.Tensor | int) -> torch.Tensor:
        return features.new_zeros(1, WIDTH, others[2], others[2])

    @staticmethod
    def symbolic(graph: torch.Graph, *given: torch.Value | int) -> torch.Value:
        return graph.op("trt::PPScatterPlugin", *given[:3], dense_shape_i=[given[3], given[3]])


class OneFile(nn.Module):
    def __init__(self, encoder: Encoder, backbone: Backbone, side: int) -> None:
        super().__init__()
        self.encoder = encoder
        self.backbone = backbone
        self.side = side

    def forward(self, voxels: torch.Tensor, places: torch.Tensor, count: torch.Tensor) -> list[torch.Tensor]:
        canvas = Scatter.apply(self.encoder(voxels), places, count, self.side)
        return [each.permute(0, 2, 3, 1) for each in self.backbone(canvas)]


def focal(logits: torch.Tensor, wanted: torch.Tensor) -> torch.Tensor:
    """CenterNet's: a cell beside a peak is hardly blamed."""
    score = logits.sigmoid()
    found = -functional.logsigmoid(logits) * (1 - score) ** 2
    false = -functional.logsigmoid(-logits) * score**2 * (1 - wanted) ** 4
    return torch.where(wanted == 1, found, false).sum()


def loss_of(outputs: dict[str, torch.Tensor], objects: torch.Tensor, bounds: np.ndarray) -> torch.Tensor:
    """Of one scene. A row of `objects` is a box, its class and its velocity."""
    side = outputs["heatmap"].shape[-1]
    low = torch.tensor(bounds[:2], dtype=torch.float32)
    extent = float(bounds[3] - bounds[0])
    classes = objects[:, 7].long()
    yaws = objects[:, 6]
    places = (objects[:, :2] - low) / extent * side
    columns, rows = places.long().clamp(0, side - 1).T
    cells = torch.arange(side)
    peaks = torch.exp(-((cells - columns[:, None, None]) ** 2 + (cells[:, None] - rows[:, None, None]) ** 2) / 1.5)
    heat = torch.stack([torch.cat([peaks[classes == each], torch.zeros(1, side, side)]).amax(0) for each in range(3)])

    angles = -yaws - math.pi / 2  # and widths before lengths, as Autoware's models have them
    sizes = objects[:, [4, 3, 5]].log()
    codes = [places - places.floor(), objects[:, 2:3], sizes, angles.sin(), angles.cos(), objects[:, 8:] / 8]
    said = [outputs[name][:, rows, columns].T / (8 if name == "vel" else 1) for name in list(CENTRE_OUTPUTS)[1:]]
    loss = focal(outputs["heatmap"], heat) + (torch.cat(said, 1) - torch.column_stack(codes)).abs().sum() / 2

    kinds = 2 * classes + (yaws.sin().abs() > 0.707)
    anchors = ANCHORS[classes]
    wanted = torch.zeros(6, 3, side, side)
    for each in range(3):
        wanted[2 * each : 2 * each + 2, each] = 0.9 * heat[each]
    wanted[kinds, classes, rows, columns] = 1
    anchor_places = low + torch.stack([columns, rows], 1) * extent / (side - 1)
    moves = (objects[:, :2] - anchor_places) / anchors[:, :2].norm(dim=1, keepdim=True)
    lifts = (objects[:, 2] - anchors[:, 3]) / anchors[:, 2] - 0.5
    codes = torch.column_stack([moves, lifts, (objects[:, 3:6] / anchors[:, :3]).log()])
    said = outputs["box_preds"].reshape(6, 7, side, side)[kinds, :, rows, columns]
    directions = outputs["dir_cls_preds"].reshape(6, 2, side, side)[kinds, :, rows, columns]
    is_backwards = ((yaws - DIRECTION_OFFSET) % math.tau >= math.pi).long()
    loss = loss + focal(outputs["cls_preds"].reshape(wanted.shape), wanted) + 1.5 * (said[:, :6] - codes).abs().sum()
    loss = loss + (said[:, 6] + kinds % 2 * 1.57 - yaws).sin().abs().sum()
    return loss + 0.3 * functional.cross_entropy(directions, is_backwards, reduction="sum")


def train(data: dict[str, np.ndarray], steps: int) -> tuple[Encoder, Backbone]:
    torch.manual_seed(0)
    encoder = Encoder()
    backbone = Backbone()
    optimiser = torch.optim.AdamW([*encoder.parameters(), *backbone.parameters()])
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, 8e-3, total_steps=steps, pct_start=0.15)
    for step in range(steps):
        chosen = torch.randint(len(data["maps"]), (BATCH,)).tolist()
        encoded = encoder(torch.from_numpy(data["pillars"][chosen]).flatten(0, 1)).reshape(BATCH, -1, WIDTH)
        maps = torch.from_numpy(data["maps"][chosen]).long()
        canvas = functional.pad(encoded, (0, 0, 0, 1))[torch.arange(BATCH)[:, None, None], maps].permute(0, 3, 1, 2)
        outputs = dict(zip(backbone.wanted, backbone(canvas), strict=True))
        objects = [torch.from_numpy(data["objects"][data["owners"] == number]) for number in chosen]
        losses = [loss_of({k: x[row] for k, x in outputs.items()}, objects[row], data["range"]) for row in range(BATCH)]
        loss = sum(losses) / max(sum(map(len, objects)), 1)
        optimiser.zero_grad()
        loss.backward()
        optimiser.step()
        schedule.step()
        if step % 200 == 0:
            print(f"step {step}: loss {loss.item():.2f}", flush=True)
    return encoder.eval(), backbone.eval()


def export(folder: Path, encoder: Encoder, backbone: Backbone, pillars: torch.Tensor, side: int) -> None:
    def write(module: nn.Module, name: str, inputs: dict[str, torch.Tensor], outputs: list[str]) -> None:
        names = {"input_names": list(inputs), "output_names": outputs}
        torch.onnx.export(module.eval(), tuple(inputs.values()), folder / name, opset_version=13, dynamo=False, **names)

    backbone.wanted = list(ANCHOR_OUTPUTS)
    places = {"voxel_idxs": torch.zeros(len(pillars), 4, dtype=torch.int32), "voxel_num": torch.ones(1).int()}
    write(OneFile(encoder, backbone, side), "pointpillar.onnx", {"voxels": pillars, **places}, backbone.wanted)
    backbone.wanted = list(CENTRE_OUTPUTS)
    write(encoder, "pts_voxel_encoder.onnx", {"input_features": pillars}, ["pillar_features"])
    write(
        backbone,
        "pts_backbone_neck_head.onnx",
        {"spatial_features": torch.zeros(1, WIDTH, side, side)},
        backbone.wanted,
    )


if __name__ == "__main__":
    place = Path(sys.argv[1])
    training = dict(np.load(place / "training.npz"))
    trained = train(training, int(sys.argv[2]))
    export(place, *trained, torch.from_numpy(training["pillars"][0]), training["maps"].shape[1])
