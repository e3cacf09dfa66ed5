import http.client
import json
import os
from contextlib import closing
from pathlib import Path
from urllib.parse import urlsplit

import numpy as np
import pandas as pd
import pytest
from browser import CHROMIUM, MODEL, bodies, explorer, on_screen, page_at, wait_for_text

import ontonet as on

needs_chromium = pytest.mark.skipif(not CHROMIUM, reason="chromium is not installed")


@pytest.fixture(scope="module")
def address():
    with explorer() as found:
        yield found


def press(page, label):
    page.get_by_role("button", name=label, exact=True).click()


def drag(page, name, to):
    page.mouse.move(*on_screen(page, *bodies(page)[name]))
    page.mouse.down()
    page.mouse.move(*on_screen(page, *to), steps=40)
    page.mouse.up()


def screenshot(page, name):
    if folder := os.environ.get("ONTONET_SCREENSHOTS"):
        page.wait_for_timeout(300)
        page.screenshot(path=Path(folder, f"{name}.png"))


@needs_chromium
def test_experiment_a_and_a_drag(address):
    with page_at(address) as page:
        press(page, "Zip: ramp")
        wait_for_text(page, "status", "failed, and nothing changed: train a level first")
        press(page, "Experiment A")
        wait_for_text(page, "status", r"Zipping.*√n 0\.00")
        top = page.evaluate(f"Array.from({MODEL}('block 4').data.image[0])")
        np.testing.assert_allclose(np.reshape(top, (16, 16))[::-1], np.eye(16), atol=0.05)
        press(page, "Pause")
        screenshot(page, "trainer")
        press(page, "Pause")
        wait_for_text(page, "status", r"Done.*kind (9|100)")

        page.get_by_text("Scene", exact=True).click()
        before = bodies(page)
        drag(page, "piano", before["dining table"])
        page.wait_for_timeout(500)
        after = bodies(page)
        np.testing.assert_allclose(after["piano"], before["dining table"], atol=0.15)
        assert np.hypot(*np.subtract(after["dining table"], before["dining table"])) > 0.5
        drag(page, "sofa", (0.3, 0.6))
        wait_for_text(page, "report", r"infeasible[^]*rule 0 \(within\) on 'sofa'")
        screenshot(page, "scene")


@needs_chromium
def test_users_files_and_names_that_look_like_markup(tmp_path):
    world, name = on.toy_world(), "<b>$$x$$</b><img src=x>"
    table = pd.DataFrame(world.X).add_prefix("f")
    table[name], table["kind"] = (
        np.where(world.category == "plant", name, world.category),
        world.kind,
    )
    table.to_csv(tmp_path / "rows.csv")
    scene = {"id": name, "objects": [{"name": name, "position": [3, 0], "size": [4, 1]}]}
    scene["rules"] = [{"rule": "within", "lower": [0, 0], "upper": [2, 2]}]
    (tmp_path / "scene.json").write_text(json.dumps(scene))
    files = "--data", tmp_path / "rows.csv", "--scene", tmp_path / "scene.json"
    with explorer(*files, "--label", name, "--label", "kind") as address, page_at(address) as page:
        press(page, "Train")
        wait_for_text(page, "status", "Done")
        page.get_by_role("combobox").first.select_option("kind")
        press(page, "Lock")
        press(page, "Extend")
        wait_for_text(page, "status", "Done.*kind (9|100)")
        press(page, "Zip: one shot")
        wait_for_text(page, "status", "failed.*freeze.*kind (9|100)")
        screenshot(page, "names")
        assert page.get_by_text(f"{name} ").count() and not page.locator("b, img").count()
        page.get_by_text("Scene", exact=True).click()
        page.get_by_text(f"on '{name}'").wait_for()


@pytest.mark.parametrize(
    ("path", "headers", "status"),
    [
        ("/", {}, 200),
        ("/", {"Host": "example.org"}, 403),
        ("/", {"Sec-Fetch-Site": "cross-site"}, 403),
        ("/", {"Sec-Fetch-Site": "cross-site", "Sec-Fetch-Dest": "document"}, 200),
        ("/ws", {"Origin": "http://example.org", "Upgrade": "websocket"}, 403),
        ("/autoload.js", {"Origin": "http://localhost:1"}, 403),
    ],
)
def test_other_origins_are_refused(address, path, headers, status):
    assert answer(address, urlsplit(address).path + path[1:], headers)[0] == status


def answer(address, path, headers):
    with closing(http.client.HTTPConnection(urlsplit(address).netloc)) as connection:
        connection.request("GET", path, headers=headers)
        response = connection.getresponse()
        return response.status, response.read().decode()


@pytest.mark.parametrize("path", ["", "ws", "autoload.js", "metadata", "static/js/bokeh.min.js"])
def test_every_path_needs_the_token(address, path):
    token = urlsplit(address).path.strip("/")
    assert len(token) == 32
    socket = {"Upgrade": "websocket", "Connection": "Upgrade", "Sec-WebSocket-Version": "13"}
    for start in "/", f"/{token[:-1]}/", f"/{token[::-1]}/":
        status, text = answer(address, start + path, socket if path == "ws" else {})
        assert status == 403 and "whole link" in text and token not in text


def test_the_token_is_new_and_not_among_the_browsers_arguments(address, tmp_path, monkeypatch):
    monkeypatch.setenv("BROWSER", f"sh -c 'echo $0 > {tmp_path}/opened' %s")
    os.mkfifo(tmp_path / "opened")
    with explorer(browser=True) as another:
        page = Path.from_uri((tmp_path / "opened").read_text().strip())
        assert another in page.read_text() and page.parent.stat().st_mode & 0o077 == 0
        assert urlsplit(another).path not in (urlsplit(address).path, str(page))
