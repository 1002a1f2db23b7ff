"""Chooses samples from a large ROS bag, and from one of a tenth of its size.

    python benchmarks/bags.py [--gigabytes 5] [--folder DIR] [--storage mcap db3 ros1]

Each bag has one camera of 640x480 in rgb8, and waits at a red light for half of its drive. A new process reads all its
messages, chooses 64 frames and decodes them, as a build does. Exits with 1 if a limit is exceeded.
"""

import argparse
import sys
import tempfile
from pathlib import Path

import numpy as np
from workbench import measure_with_cpu

from trtbuild.pictures import seeded_picture

sys.path.insert(0, str(Path(__file__).resolve().parent.parent / "tests"))
from support.bags import MS, START, add_topic, image, open_writer, part_of, serialized

MOST_MEGABYTES = 500
GROWTH = 10
WIDTH = 640
HEIGHT = 480
CHOOSE = """
import sys
from pathlib import Path
from trtbuild.recordings import FRAMES_CHOSEN, Sensors, read_frames

frames = read_frames([Path(sys.argv[1])], Sensors({"images": 1}), print, FRAMES_CHOSEN)
red_light = range(int(sys.argv[2]), int(sys.argv[3]))
numbers = [frame.number for frame in frames]
assert len(numbers) == FRAMES_CHOSEN and sum(number in red_light for number in numbers) <= 1
"""


def write_drive(path: Path, storage: str, count: int, red_light: range) -> None:
    """The camera looks at one wide picture, which moves past it."""
    random = np.random.default_rng(0)
    street = np.hstack([seeded_picture(random).resize((WIDTH, HEIGHT)) for _ in range(64)])
    step = (street.shape[1] - WIDTH) / (count - len(red_light))
    left = 0.0
    with open_writer(path, storage) as writer:
        connection = add_topic(writer, "/camera/image_raw", "Image")
        for number in range(count):
            left += 0 if number in red_light else step
            time = START + number * 100 * MS
            message = image(street[:, int(left) : int(left) + WIDTH])
            writer.write(connection, time, serialized(message, time, storage == "ros1"))


def measured(folder: Path | None, storage: str, gigabytes: float) -> tuple[float, float]:
    """CPU seconds and megabytes."""
    count = round(gigabytes * 1e9 / (WIDTH * HEIGHT * 3))
    red_light = range(count // 4, 3 * count // 4)
    with tempfile.TemporaryDirectory(dir=folder) as scratch:
        path = Path(scratch, "drive.bag" if storage == "ros1" else "drive")
        write_drive(path, storage, count, red_light)
        command = [sys.executable, "-c", CHOOSE, str(part_of(path)), str(red_light.start), str(red_light.stop)]
        seconds, megabytes, cpu_seconds = measure_with_cpu(command)
    print(f"{storage}, {gigabytes:g} GB: {seconds:.1f} s, {cpu_seconds:.1f} s of CPU, {megabytes:.0f} MB", flush=True)
    return cpu_seconds, megabytes


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--gigabytes", type=float, default=5)
    parser.add_argument("--folder", type=Path)
    parser.add_argument("--storage", nargs="+", default=["mcap", "db3", "ros1"])
    options = parser.parse_args()
    is_over = False
    for storage in options.storage:
        tenth_seconds, _ = measured(options.folder, storage, options.gigabytes / GROWTH)
        seconds, megabytes = measured(options.folder, storage, options.gigabytes)
        print(f"{storage}: {seconds / tenth_seconds:.1f} times the CPU time, for {GROWTH} times the size")
        is_over |= megabytes >= MOST_MEGABYTES or seconds > GROWTH * tenth_seconds
    return int(is_over)


if __name__ == "__main__":
    sys.exit(main())
