"""The OpenCV and NumPy that a careful person writes around a YOLO network, for `camera.py` to compete with."""

import cv2
import numpy as np

WIDTH, HEIGHT, SCORE, IOU = 1920, 1080, 0.25, 0.45


def logit(probability: float | np.ndarray) -> np.ndarray:
    return np.log(probability / (1 - probability))


def sigmoid(x: np.ndarray) -> np.ndarray:
    return 1 / (1 + np.exp(-x))


class Script:
    def __init__(self, heads: list, size: int) -> None:
        self.heads, self.size, self.scale = heads, size, size / WIDTH
        rows = round(HEIGHT * self.scale)
        self.top = (size - rows) // 2
        self.images = np.full((1, 3, size, size), 0.5, np.float32)  # the bars are written once
        self.small, self.planes = np.empty((rows, size, 3), np.uint8), list(np.empty((3, rows, size), np.uint8))
        self.targets = [self.images[0, channel, self.top : self.top + rows] for channel in (2, 1, 0)]
        self.anchors = [np.array(head.anchors, np.float32) for head in heads]

    def letterbox(self, frame: np.ndarray) -> None:
        cv2.resize(frame, self.small.shape[1::-1], dst=self.small)
        cv2.split(self.small, self.planes)
        for plane, target in zip(self.planes, self.targets, strict=True):
            np.copyto(target, plane)  # two steps are faster than one that also converts
            target *= np.float32(1 / 255)

    def objectness(self, outputs: dict) -> np.ndarray:
        """Every cell's logit, the best first."""
        each = [outputs[head.name][0, 4 :: 5 + head.classes].ravel() for head in self.heads]
        return np.sort(np.concatenate(each))[::-1]

    def decode(self, outputs: dict, floor: float) -> list:
        """Reads only the cells whose objectness logit is above `floor`, and decodes only the pairs that pass."""
        cells, places = [], []
        for head, anchors in zip(self.heads, self.anchors, strict=True):
            side = outputs[head.name].shape[2]
            raw = outputs[head.name].reshape(len(anchors), -1, side * side)
            passing = np.flatnonzero(raw[:, 4] > floor)
            if len(passing):
                anchor, cell = np.divmod(passing, side * side)
                cells.append(raw[anchor, :, cell])
                stride = np.full(len(cell), self.size / side)
                places.append(np.column_stack([cell % side, cell // side, stride, anchors[anchor]]))
        if not cells:
            return []
        cells, places = np.concatenate(cells), np.concatenate(places)
        objectness = sigmoid(cells[:, 4:5])
        passing = np.flatnonzero(cells[:, 5:] > logit(np.minimum(SCORE / objectness, 0.999999)))
        index, category = np.divmod(passing, cells.shape[1] - 5)
        scores = objectness[index, 0] * sigmoid(cells[index, 5 + category])
        raw, places = cells[index, :4], places[index]
        centre = (places[:, :2] + sigmoid(raw[:, :2])) * places[:, 2:3] - (0, self.top)
        extent = np.exp(raw[:, 2:]) * places[:, 3:]
        boxes = np.hstack([centre - extent / 2, extent]) / self.scale
        kept = np.asarray(cv2.dnn.NMSBoxesBatched(boxes, scores, category.astype(np.int32), SCORE, IOU), int)[:100]
        corners = np.hstack([boxes[kept, :2], boxes[kept, :2] + boxes[kept, 2:]]).clip(0, [WIDTH, HEIGHT] * 2)
        return list(zip(category[kept], scores[kept], corners, strict=True))
