"""A small Faster R-CNN with seeded weights: two halves in PyTorch, and the pass that joins them with our plugins."""

SIZE, STRIDE, CHANNELS, CLASSES, PROPOSALS, CROP = 128, 16, 32, 5, 8, 7
ANCHORS = [(8 - w / 2, 8 - h / 2, 8 + w / 2, 8 + h / 2) for w, h in ((32, 32), (64, 32), (32, 64))]


def build():
    """PyTorch has no operator for what lies between the halves, so `crops` is an input until `link` has run."""
    import torch
    from torch import nn

    class FasterRcnn(nn.Module):
        def __init__(self):
            super().__init__()
            widths = ((3, 8), (8, 16), (16, CHANNELS), (CHANNELS, CHANNELS))
            steps = [(nn.Conv2d(a, b, 3, 2, 1), nn.ReLU()) for a, b in widths]
            self.backbone = nn.Sequential(*(layer for step in steps for layer in step))
            self.objectness = nn.Conv2d(CHANNELS, len(ANCHORS), 1)
            self.offsets = nn.Conv2d(CHANNELS, 4 * len(ANCHORS), 1)
            self.hidden = nn.Linear(CHANNELS * CROP * CROP, 64)
            self.classify = nn.Linear(64, CLASSES)
            self.refine = nn.Linear(64, 4 * CLASSES)
            for layer in (*self.backbone[::2], self.objectness, self.hidden):
                nn.init.kaiming_normal_(layer.weight)

        def forward(self, images, crops):
            features, hidden = self.backbone(images), self.hidden(crops.flatten(2)).relu()
            return {
                "features": features,
                "objectness": self.objectness(features).sigmoid(),
                "offsets": self.offsets(features),
                "class_scores": self.classify(hidden).softmax(-1),
                "box_deltas": self.refine(hidden),
            }

    torch.manual_seed(0)
    return FasterRcnn()


def link(graph):
    from trtbuild.plugin_ops import add_crop_and_resize, add_proposal

    made, size = {tensor.name: tensor for tensor in graph.outputs}, {"width": SIZE, "height": SIZE}
    count, boxes, _ = add_proposal(
        graph, made["objectness"], made["offsets"], anchors=ANCHORS, stride=STRIDE, max_proposals=PROPOSALS, **size
    )
    pooled = add_crop_and_resize(graph, made["features"], boxes, crop_width=CROP, crop_height=CROP, name="pool", **size)
    pooled.inputs[0].outputs = [graph.inputs.pop()]
    graph.outputs = [count, boxes, made["class_scores"], made["box_deltas"]]
