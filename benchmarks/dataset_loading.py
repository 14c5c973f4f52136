"""Time and memory of opening nuScenes with TOD3Cap's captions, and the speed of cap3d's own dataset folder.

    python benchmarks/dataset_loading.py [SCENES]

The tables are invented, with the real release's number of records for each scene; it has 850 scenes. The reference
is json.load of the same files, the least that nuscenes-devkit and TOD3Cap's code do on every run.
"""

import json
import os
import sys
import tempfile
import time
import uuid
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from cap3d_core.data.datasets import open_dataset
from cap3d_core.data.datasets.folder import DatasetWriter
from cap3d_core.geometry.camera import Pinhole
from cap3d_core.geometry.pose import Pose
from cap3d_core.scene import Scene
from cap3d_core.sensors.frame import Frame, View

SAMPLES, OBJECTS, CAPTURES = 40, 34, 77
CHANNELS = ["LIDAR_TOP", *(f"CAM_{number}" for number in range(6)), *(f"RADAR_{number}" for number in range(5))]
PLACED = {"translation": [411.3039349319818, 1180.8903791765097, 0.8], "rotation": [0.572032039, 0, 0, -0.820144668]}
CAPTION = {
    "attribute_caption": {"attribute_caption": "green car"},
    "depth_caption": {"depth": 17.4},
    "localization_caption": {"localization_caption": "in the front left of the ego car"},
    "motion_caption": {"motion_caption": "moving slowly"},
    "map_caption": {"map_caption": "in the stop lane"},
    # The keys that are not read, to the real 1.3 kB a record.
    **{f"unused_{number}": {"name": "x" * 30, "values": [1 / 3] * 3} for number in range(8)},
}


def token(*parts: object) -> str:
    return uuid.uuid5(uuid.NAMESPACE_OID, repr(parts)).hex


def write_json(path: Path, brackets: str, records: Iterable[str]) -> None:
    with path.open("w") as file:
        file.write(brackets[0])
        file.writelines(",\n" * bool(number) + record for number, record in enumerate(records))
        file.write(brackets[1])


def write_nuscenes(root: Path, scenes: int) -> None:
    samples = range(scenes * SAMPLES)

    def each(count: int) -> Iterator[tuple[int, int]]:
        return ((sample, number) for sample in samples for number in range(count))

    lens = {"camera_intrinsic": np.eye(3).tolist()}
    tables: dict[str, Iterable[dict[str, Any]]] = {
        "category": [{"token": "car", "name": "vehicle.car"}],
        "attribute": [],
        "scene": [{"token": token(scene), "name": f"scene-{scene:04d}"} for scene in range(scenes)],
        "sensor": [{"token": name, "channel": name, "modality": "any"} for name in CHANNELS],
        "calibrated_sensor": [{"token": name, "sensor_token": name} | lens | PLACED for name in CHANNELS],
        "instance": [{"token": token(k), "category_token": "car"} for k in range(scenes * OBJECTS)],
        "sample": [{"token": token(s), "scene_token": token(s // SAMPLES), "timestamp": s * 500_000} for s in samples],
        "ego_pose": ({"token": token(s, k), "timestamp": s * 500_000} | PLACED for s, k in each(CAPTURES)),
        "sample_data": (
            {"token": token(s, k), "sample_token": token(s), "ego_pose_token": token(s, k), "width": 0, "height": 0}
            | {"calibrated_sensor_token": CHANNELS[k % 12], "timestamp": s * 500_000, "is_key_frame": k < 12}
            | {"filename": "x" * 95, "prev": token(s - 1, k), "next": token(s + 1, k)}
            for s, k in each(CAPTURES)
        ),
        "sample_annotation": (
            {"token": token(s, k), "sample_token": token(s), "instance_token": token(s // SAMPLES * OBJECTS + k)}
            | {"attribute_tokens": [], "size": [1.9, 4.6, 1.6], "num_lidar_pts": 9, "num_radar_pts": 0}
            | {"prev": token(s - 1, k) if s % SAMPLES else "", "next": token(s + 1, k) if (s + 1) % SAMPLES else ""}
            | PLACED
            for s, k in each(OBJECTS)
        ),
    }
    (root / "v1.0-trainval").mkdir(parents=True)
    for name, records in tables.items():
        write_json(root / f"v1.0-trainval/{name}.json", "[]", map(json.dumps, records))
    caption = json.dumps(CAPTION)
    write_json(root / "final_caption_bbox_token.json", "{}", (f'"{token(*key)}": {caption}' for key in each(OBJECTS)))


def load_json(root: Path) -> list[Any]:
    return [json.loads(path.read_bytes()) for path in root.rglob("*.json")]


def measure(job: Callable[[Path], object], root: Path) -> str:
    start_s = time.process_time()
    job(root)
    peak_kb = int(Path("/proc/self/status").read_text().split("VmHWM:")[1].split()[0])
    return f"{time.process_time() - start_s:7.2f} s of CPU, peak {peak_kb / 1000:.0f} MB"


def milliseconds(job: Callable[[int], object], count: int) -> str:
    start_s = time.perf_counter()
    for index in np.random.default_rng(0).permutation(count).tolist():
        job(index)
    return f"{(time.perf_counter() - start_s) / count * 1000:7.2f} ms"


def time_nuscenes(root: Path, scenes: int) -> None:
    write_nuscenes(root, scenes)
    print(f"nuScenes: {scenes} scenes, {sum(path.stat().st_size for path in root.rglob('*.json')) / 1e6:.0f} MB")
    for name, job in {"json.load": load_json, "first opening": open_dataset, "later openings": open_dataset}.items():
        with ProcessPoolExecutor(1, get_context("spawn")) as fresh:
            print(f"  {name:24}", fresh.submit(measure, job, root).result())
    dataset = open_dataset(root)
    print(f"  {'labels of one frame':24}", milliseconds(lambda k: dataset[k * len(dataset) // 500], 500))


def time_folder(path: Path, frames: int = 100) -> None:
    random = np.random.default_rng(0)
    image = cv2.resize(random.integers(0, 256, (56, 100, 3), np.uint8), (800, 450))
    views = tuple(View(str(k), 0, Pinhole(600, 600, 400, 225, 800, 450), Pose(), image.copy) for k in range(6))
    points = random.normal(size=(35_000, 3)).astype(np.float32)

    def write(index: int) -> None:
        writer.write(str(index), Frame(0, "base_link", points, views), Scene(0, "base_link"))
        writer.finish(str(index))

    print("cap3d's folder: 35,000 points and six 800x450 images a frame")
    with DatasetWriter(path, "simulated") as writer:
        print(f"  {'write':24}", milliseconds(write, frames))
    dataset, jpeg = open_dataset(path), np.fromfile(next(path.rglob("*.jpg")), np.uint8)
    print(f"  {'load without images':24}", milliseconds(lambda k: dataset[k].load(), frames))
    print(f"  {'load with images':24}", milliseconds(lambda k: [it.image for it in dataset[k].load().views], frames))
    print(f"  {'six cv2.imdecode alone':24}", milliseconds(lambda _: [cv2.imdecode(jpeg, 1) for _ in views], frames))


if __name__ == "__main__":
    cv2.setNumThreads(1)
    with tempfile.TemporaryDirectory() as scratch:
        os.environ["CAP3D_CACHE"] = f"{scratch}/cache"
        time_nuscenes(Path(scratch, "nuscenes"), int(sys.argv[1]) if len(sys.argv) > 1 else 85)
        time_folder(Path(scratch, "own"))
