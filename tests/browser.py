"""The explorer in headless Chromium, for its tests and its benchmark."""

import re
import shutil
import signal
import subprocess
import sys
from contextlib import contextmanager, suppress
from urllib.parse import urljoin

from playwright.sync_api import sync_playwright

CHROMIUM = shutil.which("chromium")
MODEL = "Bokeh.documents[0].get_model_by_name"


@contextmanager
def explorer(*options, browser=False):
    command = [sys.executable, "-m", "ontonet", "explore", *map(str, options)]
    command += [] if browser else ["--no-browser"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        try:
            yield re.search(r"http://\S+", server.stdout.readline())[0]
        finally:
            server.send_signal(signal.SIGINT)  # so that it tidies up
            with suppress(subprocess.TimeoutExpired):
                server.wait(10)
            server.kill()


@contextmanager
def page_at(address):
    """Afterwards, there must have been no error and no request to another host."""
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=CHROMIUM)
        page, faults, requests = browser.new_page(viewport={"width": 1120, "height": 830}), [], []
        page.on("console", lambda note: note.type == "error" and faults.append(note.text))
        page.on("pageerror", faults.append)
        page.on("request", lambda request: requests.append(request.url))
        page.on("websocket", lambda socket: requests.append(socket.url.replace("ws", "http", 1)))
        page.goto(address)
        page.get_by_text("Scene", exact=True).wait_for()
        yield page
        browser.close()
    assert not faults
    own = address, urljoin(address, "/favicon.ico")
    assert not [url for url in requests if not url.startswith((*own, "data:", "blob:"))]


def wait_for_text(page, name, pattern):
    test = f"pattern => new RegExp(pattern).test({MODEL}('{name}').text)"
    page.wait_for_function(test, arg=pattern, timeout=60_000)


def bodies(page):
    data = page.evaluate(f"['name', 'x', 'y'].map(key => Array.from({MODEL}('bodies').data[key]))")
    return {name: (x, y) for name, x, y in zip(*data, strict=True)}


def on_screen(page, x, y):
    return page.evaluate(
        f"""([x, y]) => {{
            const view = Bokeh.index.get_one({MODEL}('room'));
            const box = view.el.getBoundingClientRect(), {{x_scale, y_scale}} = view.frame;
            return [box.left + x_scale.compute(x), box.top + y_scale.compute(y)];
        }}""",
        [x, y],
    )
