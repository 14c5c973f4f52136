"""The report and the video, used in a real Chromium."""

import os
import shutil

import pytest
from painted_scenes import camera, moment, thing

from cap3d_core.evaluation.misses import Miss
from cap3d_core.render import report
from cap3d_core.render.report import ReportWriter, write_eval_report
from cap3d_core.render.video import VideoWriter

webdriver = pytest.importorskip("selenium.webdriver", reason="the browser tests need selenium, from the 'dev' extra")
WebDriverWait = pytest.importorskip("selenium.webdriver.support.wait").WebDriverWait

MARKUP = "</script></title><img src=x onerror=\"document.title='ran'\"><!-- $data &amp; 自行车"
FLAGS = ("headless", "disable-gpu", "disable-quic", "no-first-run", "disable-dev-shm-usage", "window-size=1500,1000")
OFFLINE = ("disable-background-networking", "disable-component-update", "disable-sync")


class Browser:
    def __init__(self, driver):
        self.driver = driver

    def all(self, selector):
        return self.driver.find_elements("css selector", selector)

    def one(self, selector):
        (element,) = self.all(selector)
        return element

    def texts(self, selector):
        return [element.get_property("textContent") for element in self.all(selector)]

    def wait_for(self, condition):
        return WebDriverWait(self.driver, 30, 0.05).until(lambda _: condition())


@pytest.fixture(scope="module")
def chromium():
    program, driver_program = shutil.which("chromium") or shutil.which("chromium-browser"), shutil.which("chromedriver")
    if not program or not driver_program:
        pytest.skip("chromium and chromedriver are not on PATH: install chromium and chromium-driver")
    options = webdriver.ChromeOptions()
    options.binary_location = program
    options.set_capability("goog:loggingPrefs", {"browser": "ALL"})
    as_root = hasattr(os, "geteuid") and os.geteuid() == 0
    for flag in FLAGS + OFFLINE + ("no-sandbox",) * as_root:
        options.add_argument(f"--{flag}")
    with webdriver.Chrome(options, webdriver.ChromeService(driver_program)) as driver:
        yield driver


@pytest.fixture
def browser(chromium):
    yield Browser(chromium)
    # A script error shows here, and so does any request, since the page's policy refuses them all.
    assert [entry["message"] for entry in chromium.get_log("browser") if entry["level"] == "SEVERE"] == []


def drive():
    """Six frames. The truck is nearest in the fifth, and the pedestrian is only in the second."""
    for index, truck_m in enumerate((40, 35, 30, 25, 10, 30)):
        objects = [
            thing(1, 15, -6, caption="A red car is parked, next to a white truck."),
            thing(2, truck_m, 2, "truck", f"A white truck is {truck_m} m away."),
        ]
        objects += [thing(12, 8, -1, "pedestrian", "A pedestrian.", (1, 1, 2))] * (index == 1)
        yield moment(index / 20, objects, [camera(), camera("back", 180)])


def open_report(browser, path, moments, title="Drive"):
    with ReportWriter(path, title) as writer:
        for frame, scene in moments:
            writer.write(frame, scene)
    browser.driver.get(path.as_uri())


def test_the_timeline_scrubs_and_plays(browser, tmp_path):
    open_report(browser, tmp_path / "r.html", drive())
    assert [picture.get_property("naturalWidth") for picture in browser.all("figure img")] == pytest.approx(
        [1280, 560], abs=5
    )
    assert not browser.one("#thinned").is_displayed() and not browser.one("#evaluation").is_displayed()
    first = browser.one("#cameras img").get_property("src")

    browser.one("#scrubber").send_keys(webdriver.Keys.RIGHT)
    assert browser.texts("#frame-number, #stamp") == ["Frame 2 of 6", "1700000000.050 s"]
    assert len(browser.all("#present button")) == 3 and browser.one("#cameras img").get_property("src") != first
    webdriver.ActionChains(browser.driver).move_to_element_with_offset(
        browser.one("#scrubber"), 70, 0
    ).click().perform()
    assert browser.texts("#frame-number") == ["Frame 4 of 6"]

    browser.one("#play").click()
    assert browser.wait_for(lambda: browser.texts("#play, #frame-number") == ["Play", "Frame 6 of 6"])


def test_search_finds_an_object_and_a_click_shows_it(browser, tmp_path):
    open_report(browser, tmp_path / "r.html", drive())
    for words, tags in (("2", ["truck 2"]), ("bus", []), ("(", None), ("WHITE tru", ["truck 2", "car 1"])):
        browser.one("#search").clear()
        browser.one("#search").send_keys(words)
        assert browser.texts("#objects .tag") == tags if tags is not None else len(browser.all(".object")) == 3
    browser.all(".object")[0].click()
    assert browser.texts("#frame-number, #selection") == ["Frame 5 of 6", "truck 2A white truck is 10 m away."]
    assert len(browser.all("#cameras polygon.selected")) == len(browser.all("#ground polygon.selected")) == 1

    # The truck is on the left of the front camera, which is the left one of the two.
    box, mosaic = browser.one("#cameras polygon.selected").rect, browser.one("#cameras").rect
    assert (box["x"] - mosaic["x"]) / mosaic["width"] == pytest.approx((80 - 120 * 3 / 8) / 320, abs=0.01)

    browser.one("#cameras polygon:not(.selected)").click()
    assert browser.texts(".object.selected .tag") == ["car 1"]


def test_a_thinned_report_says_so_and_lists_what_falls_between_frames(browser, tmp_path, monkeypatch):
    monkeypatch.setattr(report, "MAX_FRAMES", 4)
    open_report(browser, tmp_path / "r.html", drive())
    assert "1 frame in 2: 3 of 6" in browser.one("#thinned").text
    browser.one("#search").send_keys("pedestrian")
    browser.one(".object").click()
    assert "A pedestrian. (not in this frame)" in browser.one("#selection").text


def test_users_text_stays_text(browser, tmp_path):
    item = thing(1, 10, label=MARKUP, caption=MARKUP)
    frame, scene = moment(0, [item], [camera(MARKUP)])
    misses = [Miss(frame.stamp_ns, item, item, MARKUP)]
    write_eval_report(tmp_path / "r.html", MARKUP, {MARKUP: {MARKUP: 1}}, misses, [(frame, scene)])
    browser.driver.get((tmp_path / "r.html").as_uri())
    browser.one(".object").click()
    assert browser.driver.title == MARKUP and not browser.all("img[src=x]")
    assert browser.texts("h1, caption, th, .miss strong, .object .caption") == [MARKUP] * 5


def test_an_evaluation_shows_metrics_and_misses(browser, tmp_path):
    moments = [(frame if index else None, scene) for index, (frame, scene) in enumerate(drive())]
    stamps = [scene.stamp_ns for _, scene in moments]
    misses = [
        Miss(stamps[2], thing(5, 12, 3), thing(2, 14, 3), "2 m off"),
        Miss(stamps[0], None, thing(1, 15, -6), "nothing there"),
        Miss(0, thing(6, 9), None, "missed"),
    ]
    metrics = {"Detection": {"mAP": 0.41237, "boxes": 200000}, "Captions": {"METEOR": None, "CIDEr": float("nan")}}
    write_eval_report(tmp_path / "r.html", "Evaluation", metrics, misses, moments)
    browser.driver.get((tmp_path / "r.html").as_uri())
    assert browser.texts("td") == ["0.4124", "200,000", "n/a", "n/a"]
    assert browser.texts(".miss strong") == [miss.reason for miss in misses]
    assert [len(browser.all(f".miss:nth-child({rank}) img")) for rank in (1, 2, 3)] == [2, 1, 1]
    browser.all(".miss button")[0].click()
    assert browser.texts("#frame-number") == ["Frame 3 of 6"]


def test_an_evaluation_without_scenes_has_only_its_figures(browser, tmp_path):
    write_eval_report(tmp_path / "r.html", "Evaluation", {"Detection": {"mAP": 0}}, [], [])
    browser.driver.get((tmp_path / "r.html").as_uri())
    assert browser.one("td").text == "0" and not browser.one("#viewer").is_displayed()


def test_the_video_plays_to_its_end(browser, tmp_path):
    with VideoWriter(tmp_path / "v.mp4") as writer:
        for frame, scene in drive():
            writer.write(frame, scene)
    (tmp_path / "v.html").write_text("<video src=v.mp4 autoplay muted></video>")
    browser.driver.get((tmp_path / "v.html").as_uri())
    video = browser.one("video")
    browser.wait_for(lambda: video.get_property("ended"))
    assert (video.get_property("videoWidth"), video.get_property("duration")) == (1600, pytest.approx(0.3))
