"""The size of the viewer's page, how soon Chromium has drawn it, and how long a zoom takes."""

import subprocess
import sys
import tempfile
from pathlib import Path

ROUNDS = 3
MEGABYTES_TARGET, DRAW_TARGET_MS, ZOOM_TARGET_MS = 5, 1000, 50

DRAWN = "opened.then(() => new Promise(done => requestAnimationFrame(() => setTimeout(done))))"
# Zooms into the widest child of the top frame. Reading a pixel makes the canvas finish its drawing.
ZOOM = """opened.then(({ views: { flame } }) => {
    flame.zoom(flame.focus.children.reduce((a, b) => b.total > a.total ? b : a, flame.focus.children[0]) ?? flame.root);
    flame.canvas.getContext("2d").getImageData(0, 0, 1, 1);
})"""
INVERT = "opened.then(viewer => viewer.views.flame.invert())"
ZOOMS_EACH_WAY = 6


def time_page(page: Path) -> list[float]:
    """Milliseconds to the first picture and of the slowest zoom, by the clock and then of the page's thread."""
    sys.path.append(str(Path(__file__).resolve().parents[1] / "tests/e2e"))
    with __import__("browser").Browser() as browser:
        def after(code: str) -> tuple[float, float]:
            answer = browser.call("Runtime.evaluate", expression=f"{code}.then(() => performance.now())",
                                  awaitPromise=True)
            metrics = {metric["name"]: metric["value"] for metric in browser.call("Performance.getMetrics")["metrics"]}
            return answer["result"]["value"], 1000 * metrics["TaskDuration"]

        def zoom() -> tuple[float, float]:
            start, end = after(DRAWN), after(ZOOM)
            return end[0] - start[0], end[1] - start[1]

        def one_round() -> list[float]:
            browser.open(page)
            drawn = after(DRAWN)
            zooms = [zoom() for _ in range(ZOOMS_EACH_WAY)]
            after(INVERT)
            zooms += [zoom() for _ in range(ZOOMS_EACH_WAY)]
            return [drawn[0], max(wall for wall, _ in zooms), drawn[1], max(busy for _, busy in zooms)]

        browser.call("Performance.enable", timeDomain="threadTicks")
        return [min(figures) for figures in zip(*(one_round() for _ in range(ROUNDS)))]


def print_figures(sear: Path, recordings: list[Path]) -> None:
    print(f"\nThe viewer's page (targets: {MEGABYTES_TARGET} MB, drawn in {DRAW_TARGET_MS} ms, "
          f"slowest zoom {ZOOM_TARGET_MS} ms):")
    with tempfile.TemporaryDirectory() as folder:
        for recording in recordings:
            page = Path(folder, f"{recording.stem}.html")
            subprocess.run([sear, "flame", "-q", "-i", recording, "-o", page], check=True)
            megabytes, (drawn, zoom, busy_drawing, busy_zooming) = page.stat().st_size / 1e6, time_page(page)
            is_met = megabytes < MEGABYTES_TARGET and drawn < DRAW_TARGET_MS and zoom < ZOOM_TARGET_MS
            print(f"  {recording.stem:<10} {megabytes:5.2f} MB, drawn in {drawn:4.0f} ms, slowest zoom {zoom:3.0f} ms"
                  f" (processor: {busy_drawing:.0f} and {busy_zooming:.0f} ms)"
                  f"  {'met' if is_met else 'MISSED'}", flush=True)
