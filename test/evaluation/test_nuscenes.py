import math
from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest
from scored_runs import frames, street_run, thing

from cap3d_core.evaluation.evaluate import evaluate
from cap3d_core.evaluation.nuscenes import attribute_of
from cap3d_core.geometry.pose import Pose

ERRORS = {"mATE": "trans_err", "mASE": "scale_err", "mAOE": "orient_err", "mAVE": "vel_err", "mAAE": "attr_err"}
#: The devkit works in the map's frame, and we in the vehicle's.
MAP_T_BASE = Pose.from_yaw(0.7, (400, 1100, 0))


def placed(box):
    box = box.transformed(MAP_T_BASE)
    (length, width, height), half = box.size, box.yaw / 2
    return {
        "translation": box.center,
        "size": (width, length, height),
        "rotation": (math.cos(half), 0, 0, math.sin(half)),
    }


def devkit_metrics(results, truth):
    """The devkit's own filters and evaluation. Its database is a stand-in that holds only the bicycle racks."""
    pytest.importorskip("nuscenes.eval.detection.evaluate", reason="nuscenes-devkit is not installed")
    from nuscenes.eval.common.config import config_factory
    from nuscenes.eval.common.data_classes import EvalBoxes
    from nuscenes.eval.common.loaders import filter_eval_boxes
    from nuscenes.eval.detection.data_classes import DetectionBox
    from nuscenes.eval.detection.evaluate import DetectionEval

    racks = {str(scene.stamp_ns): [o.box for o in scene.objects if o.label == "bicycle_rack"] for scene in truth}
    database = SimpleNamespace(
        get=lambda table, key: (
            {"anns": racks[key]} if table == "sample" else {"category_name": "static_object.bicycle_rack"} | placed(key)
        )
    )
    config = config_factory("detection_cvpr_2019")

    def boxes_of(scenes, attribute):
        boxes = EvalBoxes()
        for scene in scenes:
            converted = [
                DetectionBox(
                    str(scene.stamp_ns),
                    **placed(item.box),
                    velocity=tuple(MAP_T_BASE.rotation[:2, :2] @ (item.velocity or (np.nan, np.nan))),
                    ego_translation=tuple(MAP_T_BASE.rotation @ item.box.center),
                    num_pts=-1 if item.points is None else item.points,
                    detection_name=item.label,
                    detection_score=float(item.score),
                    attribute_name=attribute(item),
                )
                for item in scene.objects
                if item.label != "bicycle_rack"
            ]
            boxes.add_boxes(str(scene.stamp_ns), converted)
        return filter_eval_boxes(database, boxes, config.class_range)

    found, labelled = boxes_of(results, attribute_of), boxes_of(truth, lambda item: item.attribute)
    return DetectionEval.evaluate(SimpleNamespace(cfg=config, verbose=False, pred_boxes=found, gt_boxes=labelled))[0]


def changed(scenes, change):
    return [replace(scene, objects=tuple(change(scene.objects))) for scene in scenes]


RACK = thing(10, 5, "bicycle_rack", (30, 20, 3), 0.3)
CHANGES = {
    "as it is": lambda objects: objects,
    "with a rack": lambda objects: (*objects, RACK),
    "without some classes": lambda objects: [item for item in objects if item.label not in ("bus", "barrier")],
    "without motion": lambda objects: [replace(item, velocity=None, attribute="") for item in objects],
}


@pytest.mark.parametrize(("seed", "change"), list(enumerate(CHANGES)))
def test_matches_the_devkit(seed, change):
    results, truth = street_run(12, seed=seed, reach_m=45)
    results, truth = changed(results, lambda found: found[: 3 if seed == 3 else None]), changed(truth, CHANGES[change])
    expected = devkit_metrics(results, truth)

    metrics = evaluate(results, truth).metrics

    assert 0 < expected.nd_score < 0.8 or seed == 3
    wanted = {"mAP": 100 * expected.mean_ap, "NDS": 100 * expected.nd_score}
    wanted |= {ours: expected.tp_errors[theirs] for ours, theirs in ERRORS.items()}
    assert metrics["nuscenes_devkit"] == pytest.approx(wanted, abs=1e-7)
    for label, ap in metrics["class_ap"].items():
        assert ap == pytest.approx(100 * expected.mean_dist_aps[label], abs=1e-7)
    if change == "as it is":
        assert metrics["nuscenes"] == metrics["nuscenes_devkit"]


def test_absent_classes_are_left_out_of_one_mean_and_score_zero_in_the_devkits():
    truth = frames([thing(10, velocity=(3, 0), attribute="vehicle.moving")])
    metrics = evaluate(truth, truth).metrics
    assert metrics["class_ap"] == pytest.approx({"car": 100})
    assert [metrics["nuscenes"][name] for name in ("mAP", "NDS")] == pytest.approx([100, 100])
    assert metrics["nuscenes_devkit"]["mAP"] == pytest.approx(10)


def test_nds_needs_velocities_and_attributes():
    truth = frames([thing(10, velocity=(3, 0))])
    evaluation = evaluate(frames([thing(10.3)]), truth)
    assert evaluation.unavailable["nuscenes"] == dict.fromkeys(("NDS", "mAAE"), "the truth has no nuScenes attributes")
    assert evaluation.metrics["nuscenes"]["mATE"] == pytest.approx(0.3)
    assert evaluation.metrics["nuscenes"]["mAVE"] == pytest.approx(3), "an unknown velocity is scored as zero"


def test_a_box_where_the_labels_say_nothing_costs_nothing():
    results = frames([thing(10, score=0.5), thing(20, 20, score=0.9), thing(-10, score=0.9)])
    spans = {"labelled_deg": ((-90, 90),), "unlabelled_deg": ((40, 50),)}
    assert evaluate(results, frames([thing(10)], **spans)).metrics["nuscenes"]["mAP"] == pytest.approx(100)
    assert evaluate(results, frames([thing(10)])).metrics["nuscenes"]["mAP"] < 20


@pytest.mark.parametrize(
    ("item", "attribute"),
    [
        (thing(5, velocity=(0, 4)), "vehicle.moving"),
        (thing(5), "vehicle.parked"),
        (thing(5, caption="A car in the driving lane is stopped."), "vehicle.stopped"),
        (thing(5, label="pedestrian", velocity=(1, 0)), "pedestrian.moving"),
        (thing(5, label="bicycle", velocity=(0, 0)), "cycle.without_rider"),
        (thing(5, label="bicycle", attribute="cycle.with_rider"), "cycle.with_rider"),
    ],
)
def test_attributes_of_results(item, attribute):
    assert attribute_of(item) == attribute
