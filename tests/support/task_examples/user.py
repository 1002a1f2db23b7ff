import json
from pathlib import Path

from support.task_examples import write_picture as write_sample
from support.tiny_heads import keys_for

__all__ = ["keys_for", "write_labels", "write_sample"]

BEST_SCORE = 0


def write_labels(task, samples, predictions):
    labels = {str(picture): result.described for (picture,), result in zip(samples, predictions, strict=True)}
    Path("labels.json").write_text(json.dumps(labels))
    return "labels.json"
