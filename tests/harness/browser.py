"""Headless Chromium, through ChromeDriver's WebDriver protocol, and `mlt ui` for it to look at."""

import base64
import json
import os
import re
import shutil
import urllib.error
import urllib.request

from tests.harness.local import Background
from tests.harness.tools import MLT, wait_for

FLAGS = [
    "--headless",
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
    # Chromium does not start as root with its sandbox.
    *(["--no-sandbox"] if os.geteuid() == 0 else []),
]


def request(url, body=None, method=None, headers=None):
    """Return the status and the text of the reply."""
    asked = urllib.request.Request(
        url, None if body is None else json.dumps(body).encode(), headers or {}, method=method
    )
    try:
        with urllib.request.urlopen(asked, timeout=120) as reply:
            return reply.status, reply.read().decode()
    except urllib.error.HTTPError as refusal:
        return refusal.code, refusal.read().decode()


class Dashboard(Background):
    def __init__(self, folder, *flags, env=None):
        super().__init__([MLT, "ui", *flags], folder / "ui.out", env)
        found = self.wait_for(lambda output: re.search(r"((http://\S+/)#token=(\w+))\n", output))
        self.address, self.root, self.token = found.groups()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.kill()

    def get(self, path):
        status, text = request(f"{self.root}api/{path}", headers={"Authorization": f"Bearer {self.token}"})
        assert status == 200, text
        return json.loads(text)


class Browser:
    def __init__(self, folder):
        self.driver = Background(["chromedriver", "--port=0"], folder / "chromedriver.out")
        port = self.driver.wait_for(lambda output: re.search(r"successfully on port (\d+)", output))[1]
        self.url = f"http://127.0.0.1:{port}/session"
        options = {"binary": shutil.which("chromium"), "args": [*FLAGS, f"--user-data-dir={folder}/profile"]}
        wanted = {"goog:chromeOptions": options, "goog:loggingPrefs": {"browser": "WARNING"}}
        self.url += "/" + self.call("", {"capabilities": {"alwaysMatch": wanted}})["sessionId"]
        self.resize(1440, 1000)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        request(self.url, method="DELETE")
        self.driver.kill()

    def call(self, path, body=None):
        status, text = request(self.url + path, body)
        assert status == 200, text
        return json.loads(text)["value"]

    def emulate(self, command, **parameters):
        self.call("/goog/cdp/execute", {"cmd": f"Emulation.{command}", "params": parameters})

    def resize(self, width, height):
        self.emulate("setDeviceMetricsOverride", width=width, height=height, deviceScaleFactor=1, mobile=False)

    def prefer(self, scheme):
        self.emulate("setEmulatedMedia", features=[{"name": "prefers-color-scheme", "value": scheme}])

    def open(self, url):
        self.call("/url", {"url": url})

    def evaluate(self, expression, *arguments):
        return self.call("/execute/sync", {"script": f"return {expression}", "args": arguments})

    def text(self, selector):
        """What can be seen of the elements that match."""
        seen = "[...document.querySelectorAll(arguments[0])].filter((element) => element.checkVisibility())"
        return "\n".join(self.evaluate(f"{seen}.map((element) => element.innerText)", selector))

    def wait_for_text(self, selector, part):
        wait_for(lambda: part in self.text(selector), lambda: f"{part} in {selector} of:\n{self.text('body')[:3000]}")

    def click(self, selector):
        self.call(f"/element/{self.find(selector)}/click", {})

    def type(self, selector, text):
        self.call(f"/element/{self.find(selector)}/value", {"text": text})

    def find(self, selector):
        (element,) = self.call("/element", {"using": "css selector", "value": selector}).values()
        return element

    def curves(self, chart):
        """Each job's points, as they are drawn in the chart of that name."""
        datasets = "(Chart.getChart(document.querySelector(arguments[0]))?.data.datasets ?? [])"
        lines = f"{datasets}.filter((line) => line.label).map(({{label, data}}) => [label, data.map(Object.values)])"
        return dict(self.evaluate(lines, f'canvas[aria-label="{chart}"]'))

    def complaints(self):
        """The console's warnings and errors since the last call."""
        return [entry["message"] for entry in self.call("/se/log", {"type": "browser"})]

    def screenshot(self):
        return base64.b64decode(self.call("/screenshot"))
