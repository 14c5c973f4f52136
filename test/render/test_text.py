from itertools import combinations

import numpy as np

from cap3d_core.render.canvas import Sprite, blank
from cap3d_core.render.text import Labeller, chip, lettering, wrap

WHITE, BLACK = (255, 255, 255), (0, 0, 0)


def test_wrapped_lines_fit_and_lose_no_word():
    text = "A white truck in the driving lane is parked. It is about 16 m to the front left of the ego car."
    for width in range(80, 700, 37):
        lines = wrap(text, 15, width)
        assert " ".join(lines) == text
        assert max(lettering(line, 15, WHITE).size[0] for line in lines) <= width


def test_any_text_gives_one_line_of_bounded_width():
    for text in ("", " ", "two\nlines\0", "\udcff 自行车", "x" * 10**6):
        width, height = lettering(text, 15, WHITE).size
        assert 0 < width < 6000 and height == lettering("x", 15, WHITE).size[1]


def test_a_sprite_blends_and_is_cut_off_at_the_edges():
    sprite, canvas = Sprite.from_rgba((200, 0, 100), np.full((4, 4), 128, np.uint8)), blank((6, 6), (0, 100, 100))
    for x, y in ((-2, -2), (4, 4), (-9, 0), (0, 50)):
        sprite.paste(canvas, x, y)
    expected = blank((6, 6), (0, 100, 100))
    expected[:2, :2] = expected[4:, 4:] = (100, 50, 100)
    np.testing.assert_allclose(canvas, expected, atol=1)


def test_labels_stay_on_the_canvas_and_never_overlap():
    labeller, rng = Labeller(blank((300, 200), BLACK)), np.random.default_rng(0)
    placed = [
        labeller.place_beside(chip(f"{number} car", 13, BLACK, WHITE), np.r_[corner, corner + 20], insist=True)
        for number, corner in enumerate(rng.uniform(-30, 300, (100, 2)))
    ]
    rects = [rect for rect in placed if rect]
    assert 15 < len(rects) < 100
    assert all(rect.x >= 0 and rect.y >= 0 and rect.right <= 300 and rect.bottom <= 200 for rect in rects)
    assert not any(a.overlaps(b) for a, b in combinations(rects, 2))
