"""The official splits of nuScenes and ScanNet, as their authors define them. A name's number decides its split."""

import re


def _numbers(spans: str) -> frozenset[int]:
    ends = (span.split("-") for span in spans.split())
    return frozenset(number for end in ends for number in range(int(end[0]), int(end[-1]) + 1))


#: The other scenes of v1.0-trainval are for training.
_NUSCENES_VAL = _numbers(
    "3 12-18 35-36 38-39 92-110 221 268-278 329-332 344-346 519-524 552-565 625-627 629-630 632-638 770-771 775 "
    "777-778 780-784 794-800 802 904-917 919-931 962-963 966-969 971-972 1059-1073"
)
_NUSCENES_MINI = {"mini_train": _numbers("61 553 655 757 796 1077 1094 1100"), "mini_val": _numbers("103 916")}

#: Rooms: every scan of a room is in the same split.
_SCANNET_VAL = _numbers(
    "11 15 19 25 30 46 50 63-64 77 81 84 86 88 95 100 131 139 144 146 149 153 164 169 187 193 196 203 207-208 217 "
    "221-222 231 246 249 251 256-257 277-278 300 304 307 314 316 328-329 334 338 342-343 351 353-357 377-378 382 389 "
    "406 412 414 423 426-427 430 432 435 441 458 461-462 474 488 490 494 496 500 518 527 535 549-550 552-553 558-559 "
    "565 568 574-575 578 580 583 591 593 595 598-599 606-609 616 618 621 629 633 643-645 647-648 651-653 655 658 660 "
    "663-665 670-671 678 684-686 689-690 693 695-697 699-702 704"
)
_SCANNET_FIRST_TEST = 707


def _number_in(name: str) -> int:
    return int(match[0]) if (match := re.search(r"\d{1,9}", name)) else -1


def nuscenes_splits(scene: str, version: str) -> tuple[str, ...]:
    """In the mini release, train and val mean mini_train and mini_val."""
    if version.endswith("test"):
        return ("test",)
    number = _number_in(scene)
    mini = tuple(split for split, numbers in _NUSCENES_MINI.items() if number in numbers)
    val = "mini_val" in mini if version.endswith("mini") else number in _NUSCENES_VAL
    return ("val" if val else "train", *mini)


def scannet_split(scan: str) -> str:
    room = _number_in(scan)
    return "test" if room >= _SCANNET_FIRST_TEST else "val" if room in _SCANNET_VAL else "train"
