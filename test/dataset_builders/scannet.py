"""Small ScanNet scans, raw and prepared, and descriptions of them in ScanRefer's and Nr3D's forms."""

import csv
import json

import numpy as np
from plyfile import PlyData, PlyElement

from cap3d_core.geometry.box import Box
from cap3d_core.geometry.pose import Pose

#: The annotators' word, the NYU40 id and the box. The position in the list is the object id.
FURNITURE = (
    ("floor", 2, Box((0, 0, 0), (6, 5, 0.02))),
    ("office chair", 5, Box((1, 0.5, 0.45), (0.5, 0.6, 0.9))),
    ("shower curtain", 28, Box((-2, 1, 1), (1.2, 0.1, 2))),
    ("trash can", 39, Box((2, -1, 0.2), (0.3, 0.3, 0.4))),
)
CORNERS = np.vstack([box.corners() for *_, box in FURNITURE])
COLOURS = np.arange(3 * len(CORNERS), dtype=np.uint8).reshape(-1, 3)
#: The first is for training, the second for validation.
SCANS = ("scene0000_01", "scene0011_00")
DESCRIPTIONS = (
    ("scene0000_01", 1, "the black chair, by the café table."),
    ("scene0000_01", 1, 'It is the "tall" one; pick it'),
    ("scene0011_00", 3, "a bin 0.5 m from the wall"),
)
ROOM_T_MESH = Pose.from_yaw(0.6, (-3, -2, -0.1))


def write_raw(root, scans=SCANS):
    for name in scans:
        stem = root / "scans" / name / name
        stem.parent.mkdir(parents=True)
        columns = [*ROOM_T_MESH.inverse().apply(CORNERS).T, *COLOURS.T, np.full(len(CORNERS), 255)]
        vertices = np.rec.fromarrays(columns, formats="f4,f4,f4,u1,u1,u1,u1", names="x,y,z,red,green,blue,alpha")
        faces = np.array([([0, 1, 2],), ([1, 2, 3],)], [("vertex_indices", "i4", (3,))])
        elements = [PlyElement.describe(vertices, "vertex"), PlyElement.describe(faces, "face")]
        PlyData(elements).write(f"{stem}_vh_clean_2.ply")
        groups = [
            {"id": number, "objectId": number, "segments": [20 * number, 20 * number + 10], "label": label}
            for number, (label, *_) in enumerate(FURNITURE)
        ]
        segments = [10 * (vertex // 4) for vertex in range(len(CORNERS))]
        alignment = " ".join(f"{value:.6f}" for value in ROOM_T_MESH.matrix.ravel())
        for suffix, text in {
            ".aggregation.json": json.dumps({"sceneId": f"scannet.{name}", "segGroups": groups}),
            "_vh_clean_2.0.010000.segs.json": json.dumps({"sceneId": name, "segIndices": segments}),
            ".txt": f"axisAlignment = {alignment} \ncolorHeight = 968\nsceneType = Office\n",
        }.items():
            stem.with_name(name + suffix).write_text(text)
    rows = [f"{number}\t{label}\t{label}\t9\t{nyu40}\t\n" for number, (label, nyu40, _) in enumerate(FURNITURE)]
    header = "id\traw_category\tcategory\tcount\tnyu40id\teigen13id\n"
    (root / "scannetv2-labels.combined.tsv").write_text(header + "".join(rows))
    return root


def write_prepared(root, scans=SCANS):
    (root / "scannet_data").mkdir(parents=True)
    boxes = [[*box.center, *box.size, nyu40, number] for number, (_, nyu40, box) in enumerate(FURNITURE)]
    for name in scans:
        stem = root / "scannet_data" / name
        for form, points in (("aligned_vert", CORNERS), ("vert", ROOM_T_MESH.inverse().apply(CORNERS))):
            np.save(f"{stem}_{form}.npy", np.hstack([points, COLOURS, np.zeros_like(points)]).astype(np.float32))
        np.save(f"{stem}_aligned_bbox.npy", np.array(boxes[1:]))
    return root


def write_scanrefer(path, descriptions=DESCRIPTIONS):
    records = [
        {"scene_id": scan, "object_id": str(target), "object_name": "chair", "ann_id": str(number)}
        | {"description": text, "token": text.split()}
        for number, (scan, target, text) in enumerate(descriptions)
    ]
    path.write_text(json.dumps(records, indent=4, ensure_ascii=False), encoding="utf-8")
    return path


def write_nr3d(path, descriptions=DESCRIPTIONS, **dialect):
    with path.open("w", encoding="utf-8", newline="") as file:
        rows = csv.writer(file, **{"lineterminator": "\n"} | dialect)
        rows.writerow(["assignmentid", "utterance", "correct_guess", "scan_id", "instance_type", "target_id", "tokens"])
        for number, (scan, target, text) in enumerate(descriptions):
            rows.writerow([32618 + number, text, True, scan, "chair", target, text.split()])
    return path
