"""Times the default engine, through Python and the command line, beside the same models run plainly.

    python benchmarks/zeroshot.py BAG

The reference is stock DETR on every camera and CLIP on every road user that it finds, in eager float32. It leaves
out all work on points, so it flatters the plain way.
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from itertools import islice
from pathlib import Path

from cap3d_core.data.bag_frames import BagFrames
from cap3d_core.pipeline import Pipeline
from cap3d_core.settings import Settings

SETTINGS = Settings()
CAP3D = str(Path(sys.executable).with_name("cap3d"))
ROAD_USERS = ("person", "bicycle", "car", "motorcycle", "bus", "truck")


def plain_s(bag: Path, frames: int = 3) -> float:
    import open_clip
    import torch
    from PIL import Image
    from transformers import AutoImageProcessor, AutoModelForObjectDetection

    processor = AutoImageProcessor.from_pretrained(SETTINGS.detector)
    detector = AutoModelForObjectDetection.from_pretrained(SETTINGS.detector)
    clip, _, prepare = open_clip.create_model_and_transforms(*SETTINGS.clip.split("/", 1))
    times_s = []
    with torch.inference_mode():
        for frame in islice(BagFrames(bag, SETTINGS), frames):
            start_s = time.perf_counter()
            for image in (Image.fromarray(view.image) for view in frame.views):
                outputs = detector(**processor(image, return_tensors="pt"))
                (found,) = processor.post_process_object_detection(outputs, 0.9, [image.size[::-1]])
                for label, rect in zip(found["labels"].tolist(), found["boxes"].tolist(), strict=True):
                    if detector.config.id2label[label] in ROAD_USERS:
                        clip.encode_image(prepare(image.crop(rect))[None])
            times_s.append(time.perf_counter() - start_s)
    return min(times_s)


def command(*words: object) -> tuple[float, float]:
    """Seconds, and peak memory in GB."""
    start_s = time.perf_counter()
    process = subprocess.Popen([CAP3D, *map(str, words)], stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"cap3d {' '.join(map(str, words))} failed")
    return time.perf_counter() - start_s, usage.ru_maxrss / 1e6


def stream_s(pipeline: Pipeline, bag: Path, passes: int = 1) -> tuple[float, int]:
    """Seconds a frame, reading included, and the number of frames."""
    pipeline.reset()
    start_s = time.perf_counter()
    count = sum(1 for _ in range(passes) for frame in BagFrames(bag, SETTINGS) if pipeline.step(frame))
    return (time.perf_counter() - start_s) / count, count


def lone_s(pipeline: Pipeline, bag: Path) -> float:
    """A frame with no tracks before it, so that every camera is searched and every object described."""
    times_s = []
    for frame in islice(BagFrames(bag, SETTINGS), 0, 50, 10):
        pipeline.reset()
        start_s = time.perf_counter()
        pipeline.step(frame)
        times_s.append(time.perf_counter() - start_s)
    return sum(times_s) / len(times_s)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("bag", type=Path)
    parser.add_argument("--long", action="store_true", help="also play the bag ten times over")
    arguments = parser.parse_args()
    bag = arguments.bag

    with tempfile.TemporaryDirectory() as folder:
        caption = ("caption", bag, "--out", f"{folder}/r.jsonl")
        command(*caption, "--frames", 2)  # Fills the caches.
        print(f"cap3d --help: {command('--help')[0]:.2f} s")
        print(f"cap3d caption, to the first result: {command(*caption, '--frames', 1)[0]:.1f} s")
        (whole_s, memory_gb), (video_s, _) = command(*caption), command(*caption, "--video", f"{folder}/v.mp4")
        print(f"cap3d caption: {whole_s:.1f} s in {memory_gb:.2f} GB; --video adds {video_s / whole_s - 1:.0%}")

    pipeline = Pipeline(SETTINGS)
    ours = {"a frame of the recording": stream_s(pipeline, bag)[0], "a lone frame": lone_s(pipeline, bag)}
    if arguments.long:
        ours["a frame of ten passes"] = stream_s(pipeline, bag, 10)[0]
    reference_s = plain_s(bag)
    print(f"reference: {reference_s:.2f} s a frame")
    for name, seconds in ours.items():
        print(f"{name}: {seconds:.3f} s, 1/{reference_s / seconds:.0f} of the reference")


if __name__ == "__main__":
    main()
