"""Seeded labels of point clouds, and a detector's imperfect answers to them."""

import json
import math

import numpy as np

from support.labelled import write

# Of KITTI's order of size, and slightly turned as a real rig is
CALIBRATION = """P2: 720 0 610 45 0 720 173 0.2 0 0 1 0.003
R0_rect: 0.9999 0.0098 -0.0074 -0.0098 0.9999 -0.0043 0.0074 0.0043 1
Tr_velo_to_cam: 0.0075 -1 -0.0006 -0.004 0.0148 0.0007 -0.9999 -0.076 0.9999 0.0075 0.0148 -0.27
"""
KITTI_SIZES = {
    "Car": (3.9, 1.6, 1.5),
    "Pedestrian": (0.8, 0.6, 1.7),
    "Cyclist": (1.8, 0.6, 1.7),
    "Van": (4.2, 1.7, 1.6),
    "Person_sitting": (0.8, 0.6, 1.5),
    "Truck": (9, 2.5, 3),
}
NUSCENES_SIZES = {"car": (4.5, 1.9, 1.6), "pedestrian": (0.7, 0.7, 1.7), "barrier": (0.5, 2.5, 1)}


def objects_of(seed, sizes, noise):
    """The labels as (name, box), and the answers as (class, score, box) with the best first. Some scores are equal."""
    random = np.random.RandomState(seed)
    labels = []
    answers = []
    for _ in range(random.randint(0, 14)):
        kind = random.randint(len(sizes))
        name, size = list(sizes.items())[kind]
        x = random.uniform(5, 62)
        box = np.array([x, x * random.uniform(-0.6, 0.6), -1, *size, random.uniform(-3, 3)])
        if labels and random.rand() < 0.3:  # a neighbour, whose detection it may take
            name, box = labels[-1][0], labels[-1][1] + [0.15, 0.05, 0, 0, 0, 0, 0]
            kind = list(sizes).index(name)
        if random.rand() < 0.85:
            labels.append((name, box))
        for _ in range(random.choice([0, 1, 1, 1, 2])):
            category = kind % 3 if random.rand() < 0.9 else random.randint(3)
            moved = box + random.normal(0, noise, 7) * [1, 1, 1, 0.1, 0.1, 0.1, 1]
            answers.append((category, round(random.uniform(0.1, 1), 2), moved))
    return labels, sorted(answers, key=lambda answer: -answer[1])


def results_of(answers):
    return {
        "num_detections": np.array([[len(answers)]]),
        "classes": np.array([[category for category, _, _ in answers]]),
        "scores": np.array([[score for _, score, _ in answers]], np.float32),
        "boxes_3d": np.array([box for _, _, box in answers], np.float32).reshape(1, -1, 7),
    }


def write_kitti(scenes, folder="data"):
    """Each scene is its labels. The clouds are empty."""
    numbers = [np.array(line.split()[1:], float) for line in CALIBRATION.splitlines()]
    to_camera = numbers[1].reshape(3, 3) @ numbers[2].reshape(3, 4)
    for number, labels in enumerate(scenes):
        random = np.random.RandomState(number)
        lines = ["DontCare -1 -1 -10 500 170 590 190 -1 -1 -1 -1000 -1000 -1000 -10"]
        for name, (x, y, z, length, width, height, yaw) in labels:
            place = to_camera @ (x, y, z - height / 2, 1)
            state = [random.choice([0, 0, 0, 0.2, 0.4, 0.6]), random.choice([0, 0, 0, 1, 2, 3]), 0]
            values = [*state, 0, 0, 9, 720 * height / x, height, width, length, *place, -yaw - math.pi / 2]
            lines.append(" ".join([name, *(f"{value:g}" for value in values)]))
        write(f"{folder}/label_2/{number:06}.txt", "\n".join(lines) + "\n")
        write(f"{folder}/calib/{number:06}.txt", CALIBRATION)
        write(f"{folder}/velodyne/{number:06}.bin", "")
    return folder


def write_nuscenes(scenes, folder="data"):
    results = {}
    for number, labels in enumerate(scenes):
        write(f"{folder}/samples/token{number:03}.pcd.bin", "")
        results[f"token{number:03}"] = [
            {
                "translation": [x, y, z],
                "size": [width, length, height],
                "rotation": [math.cos(yaw / 2), 0, 0, math.sin(yaw / 2)],
                "velocity": [math.nan, math.nan],
                "detection_name": name,
            }
            for name, (x, y, z, length, width, height, yaw) in labels
        ]
    write(f"{folder}/val.json", json.dumps({"meta": {"use_lidar": True}, "results": results}))
    return folder
