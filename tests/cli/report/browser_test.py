"""Opens reports in Chromium. Usage: browser_test.py DUSK MAKE_TRACE [TEST...]"""

import itertools
import json
import math
import os
import shutil
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

from selenium.webdriver.chrome.options import Options
from selenium.webdriver.chrome.service import Service
from selenium.webdriver.chrome.webdriver import WebDriver
from selenium.webdriver.remote.webelement import WebElement

DUSK, MAKE_TRACE = sys.argv[1:3]
SAMPLES = Path(__file__).resolve().parent / "samples"
MARKUP = "<img src=x onerror=alert(1)>\"'&amp;]]><script>"
FLAGS = ["--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-sync",
         "--disable-background-networking", "--disable-component-update",
         "--disable-dev-shm-usage", "--window-size=1100,900"]


def find_program(name: str) -> str:
    return shutil.which(name) or sys.exit(f"{name} is not on the PATH")


def get_text(element: WebElement) -> str:
    return str(element.get_property("textContent"))


def get_centre(element: WebElement) -> tuple[float, float]:
    box = element.rect
    return box["x"] + box["width"] / 2, box["y"] + box["height"] / 2


class Page(unittest.TestCase):
    browser: WebDriver
    directory: Path

    @classmethod
    def setUpClass(cls) -> None:
        cls.directory = Path(cls.enterClassContext(tempfile.TemporaryDirectory()))
        options = Options()
        options.binary_location = find_program("chromium")
        options.set_capability("goog:loggingPrefs", {"browser": "ALL"})
        options.arguments.extend(FLAGS + ["--no-sandbox"] * (os.geteuid() == 0))
        cls.browser = WebDriver(options=options, service=Service(find_program("chromedriver")))
        cls.addClassCleanup(cls.browser.quit)

    def open_report(self, *files: Path, name: str = "page.html") -> None:
        subprocess.run([DUSK, "report", *files, "-o", self.directory / name], check=True)
        self.browser.get((self.directory / name).as_uri())
        # The browser logs what it refused to load, and any syntax error in an SVG path.
        self.assertEqual(self.browser.get_log("browser"), [])  # type: ignore[no-untyped-call]

    def find_all(self, selector: str) -> list[WebElement]:
        return list(self.browser.find_elements("css selector", selector))

    def find_one(self, selector: str, content: str) -> WebElement:
        (found,) = [each for each in self.find_all(selector) if get_text(each) == content]
        return found

    def write_result(self, implementations: list[str], label: str) -> Path:
        series = json.loads((SAMPLES / "round.json").read_text())["series"][0]
        series.update(suite=label, workload=label, conditions=label, cycles=label)
        path = self.directory / "generated.json"
        path.write_text(json.dumps({
            "format": "dusk-bench", "version": 1, "machine": {label: label},
            "series": [series | {"contender": name, "gogc": gogc}
                       for gogc in ("100", label) for name in implementations]}))
        return path

    def test_has_every_chart_with_units_and_loads_nothing(self) -> None:
        self.open_report(SAMPLES / "round.json", SAMPLES / "dusk.log", SAMPLES / "go.log")
        for chart in "latency", "utilisation", "gogc", "timeline", "pauses":
            ticks = self.find_all(f"#{chart} text.x, #{chart} text.y")
            self.assertGreater(len(ticks), 5, chart)
            for tick in ticks:
                self.assertRegex(get_text(tick), r"^(max|p[\d.]+|[\d.]+(%| [nµm]?s| [KMG]iB))$")
            self.assertTrue(self.find_all(f"#{chart} .layer")[0].is_displayed())
        self.assertEqual([get_text(each) for each in self.find_all("h3")].count("Ratios"), 2)
        self.assertEqual(self.find_all("script, link, [src], [href]:not([href^='#'])"), [])

    def test_draws_a_point_where_the_axes_say(self) -> None:
        self.open_report(SAMPLES / "round.json")
        x, y = get_centre(self.find_one("#latency path", "go: p99, 4 ms"))
        low, high = (get_centre(self.find_one("#latency text.y", tick))[1]
                     for tick in ("1 ms", "10 ms"))
        self.assertAlmostEqual(x, get_centre(self.find_one("#latency text.x", "p99"))[0], delta=2)
        self.assertAlmostEqual(y, low + (high - low) * math.log10(4), delta=3)

    def test_keeps_names_as_text(self) -> None:
        log, trace = self.directory / MARKUP, self.directory / "trace"
        shutil.copy(SAMPLES / "round.log", log)
        trace.write_bytes(subprocess.check_output([MAKE_TRACE, "3", MARKUP]))
        result = self.write_result([MARKUP], "</svg></table>" + MARKUP)
        self.open_report(result, log, trace)
        self.assertEqual(self.find_all("img, script, [onerror]"), [])
        cells = [get_text(each) for each in self.find_all("td:first-child")]
        for name in "</svg></table>" + MARKUP, str(log), f"{trace}, {MARKUP} 77":
            self.assertIn(name, cells)
        self.open_report(result, name="plot.svg")
        self.assertEqual(self.find_all("img, script, parsererror"), [])
        self.assertEqual([get_text(each) for each in self.find_all(".key")], [MARKUP])

    def test_distinguishes_sixteen_implementations_without_colour(self) -> None:
        names = [f"dusk-private-nogen-{i}" for i in range(16)]
        self.open_report(self.write_result(names, "service"))
        dashes = [each.get_dom_attribute("stroke-dasharray")
                  for each in self.find_all("#latency .layer > path:first-of-type")]
        markers = [each.get_dom_attribute("d").split("m")[1]
                   for each in self.find_all("#latency .layer > path:last-of-type")]
        self.assertEqual(len(set(zip(dashes, markers))), 16)
        colours = [each.get_dom_attribute("fill") for each in self.find_all("#latency .layer")]
        self.assertEqual(len(set(zip(colours, markers))), 16)
        frame, *labels = (each.rect for each in self.find_all("#latency svg, #latency text"))
        for a, b in itertools.combinations(labels, 2):
            self.assertTrue(a["x"] + a["width"] <= b["x"] or b["x"] + b["width"] <= a["x"] or
                            a["y"] + a["height"] <= b["y"] or b["y"] + b["height"] <= a["y"])
        for label in labels:
            self.assertLess(label["x"] + label["width"], frame["x"] + frame["width"])


if __name__ == "__main__":
    unittest.main(argv=sys.argv[:1] + sys.argv[3:])
