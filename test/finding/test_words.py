import pytest

from cap3d_core.finding.words import read_text, word_score

TRUCK = "A white box truck is parked. It is about 16 m to the front left of the ego car, next to a red car."
CAR = "A red car in the driving lane is moving slowly. It is to the right of the ego car, behind a white box truck."
WALKER = "A pedestrian in a grey top and blue trousers on the walkway is walking."


def scores(phrase):
    captions = {"truck": TRUCK, "car": CAR, "pedestrian": WALKER}
    return {label: word_score(read_text(phrase), read_text(text, label)) for label, text in captions.items()}


@pytest.mark.parametrize(
    ("phrase", "label"),
    [
        ("a white truck", "truck"),
        ("WHITE LORRY", "truck"),
        ("find me the trucks", "truck"),
        ("a truck that is not moving", "truck"),
        ("a stopped truck beside a red car", "truck"),
        ("the red car", "car"),
        ("a car behind a truck", "car"),
        ("a person in gray", "pedestrian"),
    ],
)
def test_a_phrase_fits_its_object_wholly_and_no_other(phrase, label):
    found = scores(phrase)
    assert found.pop(label) == 1
    assert max(found.values()) < 0.5


def test_neither_a_neighbour_nor_the_ego_car_makes_a_truck_a_car():
    assert scores("a red car")["truck"] == 0


def test_the_class_counts_more_than_the_colour():
    found = scores("a red truck")
    assert found["truck"] > found["car"] > 0


@pytest.mark.parametrize("phrase", ["the", "a", "日本", "(.*[", "is next to a"])
def test_odd_phrases_fit_next_to_nothing(phrase):
    assert scores(phrase)["pedestrian"] == 0
