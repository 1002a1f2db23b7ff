"""Seeded weights that respond to a picture. As initialised, a YOLO's signal dies out and it finds nothing at all."""

# mypy: disable-error-code="import-not-found"
from __future__ import annotations

from typing import Any

import torch

_GAIN = 0.25  # keeps each activation near linear; a deep random network otherwise amplifies rounding
_CLASS_BIAS = -2.0
_CLASS_SPREAD = 0.3  # with that bias, about one score in a thousand is above 0.25


def enliven(model: Any, height: int, width: int, pictures: Any = None) -> None:
    """A deep network stays in range only on pictures with about the contrast of `pictures`, by default seeded ones."""

    def standardise(norm: Any, inputs: Any) -> None:
        norm.running_mean.copy_(inputs[0].mean((0, 2, 3)))
        norm.running_var.fill_(inputs[0].var())
        norm.weight.fill_(_GAIN)

    def spread_scores(convolution: Any, inputs: Any) -> None:
        logits = torch.nn.functional.conv2d(inputs[0], convolution.weight)
        factor = _CLASS_SPREAD / logits.std((0, 2, 3)).clamp(min=1e-6)
        convolution.weight.mul_(factor.reshape(-1, 1, 1, 1))
        convolution.bias.copy_(_CLASS_BIAS - logits.mean((0, 2, 3)) * factor)

    hooks = [m.register_forward_pre_hook(standardise) for m in model.modules() if isinstance(m, torch.nn.BatchNorm2d)]
    for name in ("cv3", "one2one_cv3"):
        for branch in getattr(model.model[-1], name, None) or []:
            hooks.append(branch[-1].register_forward_pre_hook(spread_scores))
    channels = model.yaml.get("channels", 3)
    layers = [torch.nn.functional.interpolate(torch.rand(4, channels, n, n), (height, width)) for n in (3, 12, 64)]
    with torch.no_grad():
        model((4 * layers[0] + 2 * layers[1] + layers[2]) / 7 if pictures is None else pictures)
    for hook in hooks:
        hook.remove()
