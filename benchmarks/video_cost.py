"""What the video and the report cost per frame, beside decoding the same frames' images.

Usage: python benchmarks/video_cost.py BAG RESULTS.jsonl
"""

import sys
import tempfile
import time
from pathlib import Path

import cv2

from cap3d_core.data.bag_frames import BagFrames
from cap3d_core.data.results import read_scenes
from cap3d_core.render.report import ReportWriter
from cap3d_core.render.video import VideoWriter
from cap3d_core.sensors.settings import SensorSettings


def measure(bag: Path, results: Path, writer: VideoWriter | ReportWriter) -> tuple[int, float, float]:
    """The number of frames, and the CPU seconds spent in decoding and in the writer."""
    frames, decoding_s, writing_s = 0, 0.0, 0.0
    with writer:
        for frame, scene in zip(BagFrames(bag, SensorSettings()), read_scenes(results), strict=False):
            start = time.process_time()
            for view in frame.views:
                _ = view.image
            decoded = time.process_time()
            writer.write(frame, scene)
            frames += 1
            decoding_s += decoded - start
            writing_s += time.process_time() - decoded
        closing = time.process_time()
    return frames, decoding_s, writing_s + time.process_time() - closing


def main(bag: Path, results: Path) -> None:
    cv2.setNumThreads(1)
    with tempfile.TemporaryDirectory() as folder:
        for name, kind in (("video.mp4", VideoWriter), ("report.html", ReportWriter)):
            path = Path(folder, name)
            frames, decoding_s, writing_s = measure(bag, results, kind(path, bag.name))
            print(
                f"{name}: {1000 * writing_s / frames:.0f} ms of CPU a frame, beside {1000 * decoding_s / frames:.0f} ms"
                f" to decode the images; {path.stat().st_size / 1e6:.1f} MB for {frames} frames"
            )


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:3]))
