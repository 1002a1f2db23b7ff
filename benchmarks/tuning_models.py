"""Exports the networks with seeded weights that tuning.py times. Run it with an interpreter that has torchvision.

Usage: tuning_models.py FOLDER NAME...

Each goes to FOLDER/NAME.onnx at the batch size of `NETWORKS`. The two YOLOs also need Ultralytics.
"""

import sys
from pathlib import Path

import torch
import torchvision
from torch import nn


def conv_norm(channels: int, filters: int, size: int = 1, stride: int = 1, *, relu: bool = True) -> nn.Module:
    conv = nn.Conv2d(channels, filters, size, stride, size // 2, bias=False)
    return nn.Sequential(conv, nn.BatchNorm2d(filters), nn.ReLU() if relu else nn.Identity())


class OmniScaleBlock(nn.Module):
    """Of Zhou et al., "Omni-Scale Feature Learning for Person Re-Identification": four streams behind one gate."""

    def __init__(self, channels: int, filters: int) -> None:
        super().__init__()
        width = filters // 4
        self.narrow = conv_norm(channels, width)
        self.streams = nn.ModuleList(nn.Sequential(*(self.lite(width) for _ in range(n))) for n in (1, 2, 3, 4))
        self.gate = nn.Sequential(
            nn.AdaptiveAvgPool2d(1),
            nn.Conv2d(width, width // 16, 1),
            nn.ReLU(),
            nn.Conv2d(width // 16, width, 1),
            nn.Sigmoid(),
        )
        self.widen = conv_norm(width, filters, relu=False)
        self.skip = nn.Identity() if channels == filters else conv_norm(channels, filters, relu=False)

    @staticmethod
    def lite(width: int) -> nn.Module:
        return nn.Sequential(
            nn.Conv2d(width, width, 1, bias=False),
            nn.Conv2d(width, width, 3, padding=1, groups=width, bias=False),
            nn.BatchNorm2d(width),
            nn.ReLU(),
        )

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        narrow = self.narrow(x)
        first, *others = (y * self.gate(y) for y in (stream(narrow) for stream in self.streams))
        return torch.relu(self.widen(sum(others, first)) + self.skip(x))


def osnet() -> nn.Module:
    """At a quarter of its full width."""
    layers = [conv_norm(3, 16, 7, 2), nn.MaxPool2d(3, 2, 1)]
    for channels, filters in ((16, 64), (64, 96), (96, 128)):
        layers += [OmniScaleBlock(channels, filters), OmniScaleBlock(filters, filters), conv_norm(filters, filters)]
        layers += [nn.AvgPool2d(2)] if filters < 128 else []
    return nn.Sequential(*layers, nn.AdaptiveAvgPool2d(1), nn.Flatten(), nn.Linear(128, 512), nn.ReLU())


class UNet(nn.Module):
    """With padded convolutions, 32 channels at the top, and transposed convolutions on the way up."""

    def __init__(self) -> None:
        super().__init__()
        widths = [32, 64, 128, 256, 512]
        self.down = nn.ModuleList(map(self.twice, [3, *widths], widths))
        self.widen = nn.ModuleList(nn.ConvTranspose2d(2 * width, width, 2, 2) for width in widths[-2::-1])
        self.up = nn.ModuleList(self.twice(2 * width, width) for width in widths[-2::-1])
        self.classify = nn.Conv2d(widths[0], 2, 1)

    @staticmethod
    def twice(channels: int, filters: int) -> nn.Module:
        return nn.Sequential(conv_norm(channels, filters, 3), conv_norm(filters, filters, 3))

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        skips = []
        for level in self.down:
            x = level(nn.functional.max_pool2d(x, 2) if skips else x)
            skips.append(x)
        for widen, level, skip in zip(self.widen, self.up, skips[-2::-1], strict=True):
            x = level(torch.cat([skip, widen(x)], 1))
        return self.classify(x)


def vision_transformer() -> nn.Module:
    """ViT-S/16."""
    model = torchvision.models.VisionTransformer(224, 16, num_layers=12, num_heads=6, hidden_dim=384, mlp_dim=1536)
    nn.init.normal_(model.heads.head.weight, std=0.02)  # torchvision leaves it at zero
    return model


def yolo(name: str) -> nn.Module:
    from ultralytics.nn.tasks import DetectionModel

    model = DetectionModel(f"{name}.yaml", verbose=False)
    model.model[-1].export = True
    model.model[-1].format = "onnx"
    for module in model.modules():
        if hasattr(module, "forward_split"):  # as Ultralytics' own exporter does
            module.forward = module.forward_split
    return model


NETWORKS = {
    "resnet18": (torchvision.models.resnet18, (8, 3, 224, 224)),
    "resnet50": (torchvision.models.resnet50, (8, 3, 224, 224)),
    "efficientnet-b0": (torchvision.models.efficientnet_b0, (8, 3, 224, 224)),
    "regnety-800mf": (torchvision.models.regnet_y_800mf, (8, 3, 224, 224)),
    "osnet": (osnet, (16, 3, 256, 128)),
    "yolov8s": (lambda: yolo("yolov8s"), (1, 3, 640, 640)),
    "yolo11n": (lambda: yolo("yolo11n"), (1, 3, 640, 640)),
    "vit-s": (vision_transformer, (8, 3, 224, 224)),
    "unet": (UNet, (1, 3, 512, 512)),
}


def settle(model: nn.Module, shape: tuple[int, ...]) -> None:
    """Gives each normalization statistics and a bias, as training would, so that values neither vanish nor overflow."""
    for module in model.modules():
        if isinstance(module, nn.BatchNorm2d):
            module.momentum = 1.0
            nn.init.uniform_(module.weight, 0.2, 0.4)
            nn.init.uniform_(module.bias, 0.1, 0.5)
    model.train()(torch.rand(2, *shape[1:]))
    model.eval()


@torch.no_grad()
def export(name: str, path: Path) -> None:
    torch.manual_seed(0)
    torch.backends.mha.set_fastpath_enabled(False)  # which has no ONNX form
    make, shape = NETWORKS[name]
    model = make()
    settle(model, shape)
    torch.onnx.export(model, torch.rand(shape), path, input_names=["images"], opset_version=17, dynamo=False)


if __name__ == "__main__":
    for word in sys.argv[2:]:
        export(word, Path(sys.argv[1], f"{word}.onnx"))
