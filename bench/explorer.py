"""How fast the explorer redraws and answers, measured in headless Chromium."""

from common import duration, heading, quick, table, verdict

import numpy as np
from browser import MODEL, bodies, explorer, on_screen, page_at, wait_for_text

# Notes when a plot is painted with data that it has not shown before.
WATCH = f"""([source, key]) => {{
    window.paints = [];
    let shown = {MODEL}(source).data[key];
    const view = [...Bokeh.index.all_views()].find(view => view.repainted &&
        view.model.renderers.some(renderer => renderer.data_source === {MODEL}(source)));
    view.repainted.connect(() => {{
        if (shown !== (shown = {MODEL}(source).data[key])) paints.push(performance.now());
    }});
    addEventListener("pointermove", () => window.moved = performance.now(), true);
}}"""


def main():
    heading("The explorer, in headless Chromium without a GPU")
    row = table("What", "Measured", "Target")
    with explorer() as address, page_at(address) as page:
        page.get_by_role("button", name="Experiment A").click()
        wait_for_text(page, "status", "Learning category")
        page.evaluate(WATCH, ["block 4", "image"])
        wait_for_text(page, "status", "Zipping" if quick() else "Done")
        paints = np.array(page.evaluate("paints")) / 1000
        rate = 1 / np.diff(paints).mean()
        row("Redraws a second, during Experiment A", f"{rate:.1f}", f"10: {verdict(rate >= 10)}")

        page.get_by_text("Scene", exact=True).click()
        page.evaluate(WATCH, ["bodies", "x"])
        start, delays = np.array(bodies(page)["piano"]), []
        page.mouse.move(*on_screen(page, *start))
        page.mouse.down()
        for share in np.linspace(0.05, 1, 4 if quick() else 60):  # through most of the furniture
            page.evaluate("paints = []")
            page.mouse.move(*on_screen(page, *start + share * (np.array([1.2, 4]) - start)))
            page.wait_for_timeout(150)
            delays += page.evaluate("paints.slice(0, 1).map(time => (time - moved) / 1000)")
        median, most = np.percentile(delays, [50, 95])
        times = f"{duration(median)}; {duration(most)}"
        row(
            "From a drag to its paint, 20 objects: median; 95th percentile",
            times,
            f"50 ms: {verdict(most <= 0.05)}",
        )


if __name__ == "__main__":
    main()
