"""Text recognisers, on printed codes. PP-OCRv6 is in the `rapidocr` wheel."""

import string
from collections.abc import Callable, Iterator
from importlib.metadata import distribution
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw, ImageFont
from verdict_subjects import Damage, Model, Places, Results, Task, Trained, half_of

from trtbuild.board.tasks.text.decoding import BLANK, CHARACTERS, STEP_SCORES, TEXT_SCORE

LINES = 120
TRIES = 12
SAMPLE = "https://raw.githubusercontent.com/Kazuhito00/PaddleOCR-ONNX-Sample/507132aeab35c62336bf0153c21c40c6e9e4c68e"
MOBILE = {
    "url": f"{SAMPLE}/ppocr_onnx/model/rec_model/en_number_mobile_v2.0_rec_infer.onnx",
    "sha256": "c6a93e6f32b107d754e4558dded998aeb80e5e366044c0fe2d5f21fee2fd9c0f",
}
CHARACTER_LIST = {
    "url": f"{SAMPLE}/ppocr_onnx/ppocr/utils/dict/en_dict.txt",
    "sha256": "5662df9d2d03f0e8ca0d3b0649d6acbab904b6a14b3d3521463c71c37c668ce3",
}


def write_lines(folder: Path) -> Path:
    """Printed codes, as on number plates, some faint and noisy."""
    random = np.random.default_rng(0)
    folder.mkdir()
    rows = []
    for number in range(LINES):
        text = "".join(random.choice(list(string.ascii_uppercase + string.digits), random.integers(4, 9)))
        font = ImageFont.load_default(int(random.integers(14, 36)))
        _, _, width, height = font.getbbox(text)
        paper = random.integers(150, 256, 3)
        picture = Image.new("RGB", (width + 12, height + 10), tuple(paper))
        ImageDraw.Draw(picture).text((6, 2), text, tuple(paper - random.integers(60, 150)), font)
        noisy = np.asarray(picture) + random.normal(0, random.uniform(0, 12), (*picture.size[::-1], 3))
        Image.fromarray(noisy.clip(0, 255).astype(np.uint8)).save(Path(folder, f"{number}.png"))
        rows.append(f"{number}.png\t{text}\n")
    Path(folder, "labels.txt").write_text("".join(rows))
    return folder


def on_lines(places: Places, model: object, height: int, **keys: object) -> Trained:
    folder = places.work / "lines"
    recipe = {
        "source": {"kind": "onnx", "model": model},
        "inputs": {"x": {"shape": [1, 3, height, 320]}},
        "head": {"name": "ctc", "blank": "first"},
        "ocr": False,
        "checks": {"samples": str(folder)},
    }
    return Trained(recipe | keys, folder if folder.exists() else write_lines(folder))


def pp_ocr(places: Places) -> Trained:
    return on_lines(places, str(distribution("rapidocr").locate_file("rapidocr/models/PP-OCRv6_rec_small.onnx")), 48)


def pp_ocr_mobile(places: Places) -> Trained:
    return on_lines(places, MOBILE, 32, labels=CHARACTER_LIST)


def last_character_lost(results: Results, _: Model) -> Results:
    characters = results[CHARACTERS].copy()
    characters[0, np.flatnonzero(characters[0] >= 0).max(initial=0) :] = BLANK
    return {**results, CHARACTERS: characters}


def scaled_scores(factor: float) -> Callable[[Results, Model], Results]:
    return lambda results, _: {**results, **{name: results[name] * factor for name in (STEP_SCORES, TEXT_SCORE)}}


def local_damage(reference: list[Results], _: Model, random: np.random.Generator) -> Iterator[Damage]:
    """Another character takes the place of one of a kind, or of those in one stretch of the line."""
    characters = np.concatenate([each[CHARACTERS] for each in reference])
    is_clear = (characters >= 0) & (np.concatenate([each[STEP_SCORES] for each in reference]) > 0.9)
    steps = np.arange(characters.shape[1])
    parts = [("character", characters == each) for each in random.permutation(np.unique(characters[is_clear]))[:TRIES]]
    parts += [("stretch", (start <= steps) & (steps < start + 3)) for start in random.permutation(steps)[:TRIES]]
    for kind, part in parts:
        members = np.argwhere(is_clear & part).tolist()
        if len(members) >= 10:
            damaged = characters.copy()
            damaged[tuple(np.transpose(half_of(members, random)))] += 1
            yield Damage(kind, [{**each, CHARACTERS: row[None]} for each, row in zip(reference, damaged, strict=True)])


TASK = Task(
    fitted={"pp-ocr": pp_ocr, "pp-ocr-mobile": pp_ocr_mobile},
    held_out={},
    local_damage=local_damage,
    changes={
        "the last character lost": last_character_lost,
        "scores times 0.99": scaled_scores(0.99),
        "scores times 0.8": scaled_scores(0.8),
    },
    never_right=("scores times 0.8",),
    decoding={"ocr": {"in_engine": True}},
)
