"""Classifiers."""

from collections.abc import Callable, Iterator

import numpy as np
from verdict_subjects import Damage, Model, Places, Results, Task, Trained, half_of

from trtbuild.board.tasks.classifier.ranks import probabilities

PICTURES = 200


def from_timm(name: str) -> Callable[[Places], Trained]:
    def trained(places: Places) -> Trained:
        classes = places.work / "classes"
        for picture in places.imagenet.glob("*.JPEG") if not classes.exists() else ():
            (classes / picture.stem).mkdir(parents=True)
            (classes / picture.stem / picture.name).symlink_to(picture)
        recipe = {
            "source": {"kind": "pytorch", "model": f"timm://{name}"},
            "head": "classifier",
            "labels": sorted(path.name for path in classes.iterdir()),
            "checks": {"samples": str(places.data / "images")},
        }
        return Trained(recipe, classes, PICTURES)

    return trained


def lost_classes(results: Results, _: Model) -> Results:
    return {name: np.where(np.arange(y.shape[1]) % 10, y, y.min()) for name, y in results.items()}


def noisy_logits(spread: float) -> Callable[[Results, Model], Results]:
    def change(results: Results, _: Model) -> Results:
        ((name, logits),) = results.items()
        random = np.random.default_rng(int(logits.argmax()))
        return {name: logits + random.normal(0, spread, logits.shape).astype(logits.dtype)}

    return change


def local_damage(reference: list[Results], _: Model, random: np.random.Generator) -> Iterator[Damage]:
    """The data has one picture of a class, so a class of ten is one picture ten times over."""
    (name,) = reference[0]
    confident = [each for each in reference if probabilities(each[name][0], each[name][0]).max() >= 0.5]
    for index in random.permutation(len(confident))[:12]:
        logits = confident[index][name]
        lost = {name: np.where(logits == logits.max(), logits.min(), logits)}
        taken = half_of(list(range(10)), random)
        rare = [confident[index]] * 10
        yield Damage("class", reference + [lost if n in taken else rare[n] for n in range(10)], reference + rare)


TASK = Task(
    fitted={"resnet-18": from_timm("resnet18.a1_in1k")},
    held_out={"resnet-50": from_timm("resnet50.a1_in1k")},
    local_damage=local_damage,
    changes={
        "every tenth class lost": lost_classes,
        **{f"noise of {spread} in the logits": noisy_logits(spread) for spread in (0.5, 1, 1.5)},
    },
    never_right=("every tenth class lost",),
)
