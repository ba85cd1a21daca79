"""Runs mvec web, and a real browser."""
import http.client
import json
import os
import re
import shutil
import subprocess
import tempfile
import urllib.parse
from pathlib import Path

import pytest

from programs import BUILD, PATIENCE, configured, mvec, needs, records, wait_for


class Web:
    def __init__(self, *arguments, directory="web", listen="0", launcher=(), **options):
        if not configured("SQLITE_LIBS"):
            pytest.skip("built without SQLite or libmicrohttpd")
        descriptor, self.log_path = tempfile.mkstemp(dir=".", suffix=".log")
        self.directory = directory
        self.process = subprocess.Popen([*launcher, BUILD / "mvec", "web", "--listen", listen, "--state-directory", directory,
                                         *arguments], stdout=subprocess.PIPE, stderr=descriptor, text=True, **options)
        os.close(descriptor)
        self.address = self.process.stdout.readline().strip()
        assert self.address, self.log()
        self.origin, self.token = self.address.split("/#token=")
        self.port = urllib.parse.urlsplit(self.origin).port

    def log(self):
        return Path(self.log_path).read_text()

    def send(self, path, body=None, method=None, **headers):
        """The response, with its body as `content`. A header that is None is left out."""
        headers = {"Authorization": f"Bearer {self.token}"} | headers
        connection = http.client.HTTPConnection(urllib.parse.urlsplit(self.origin).netloc, timeout=PATIENCE)
        connection.request(method or ("GET" if body is None else "POST"), path, body,
                           {name: value for name, value in headers.items() if value is not None})
        response = connection.getresponse()
        response.content = response.read()
        connection.close()
        return response

    def fetch(self, path, **query):
        response = self.send(f"/api/{path}?{urllib.parse.urlencode(query)}")
        assert response.status == 200, response.content
        return response.content

    def get(self, path, **query):
        return json.loads(self.fetch(path, **query))

    def post(self, path, status=200, **body):
        response = self.send(f"/api/{path}", json.dumps(body))
        assert response.status == status, response.content
        return json.loads(response.content)

    def history(self, *arguments):
        return records(mvec("history", "--state-directory", self.directory, "--json", *arguments).stdout)

    def close(self, status=0):
        if self.process.returncode is None:
            self.process.terminate()
            assert self.process.wait(PATIENCE) == status, self.log()
        self.process.stdout.close()
        assert not re.search("Sanitizer|runtime error", self.log()), self.log()


class Browser:
    def __init__(self):
        needs("chromium", "chromedriver")
        webdriver = pytest.importorskip("selenium.webdriver")
        options = webdriver.ChromeOptions()
        options.binary_location = shutil.which("chromium")
        for flag in ("--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-background-networking",
                     "--disable-component-update", "--disable-sync", "--disable-dev-shm-usage", "--hide-scrollbars",
                     *["--no-sandbox"] * (os.geteuid() == 0)):
            options.add_argument(flag)
        options.set_capability("goog:loggingPrefs", {"browser": "ALL"})
        self.driver = webdriver.Chrome(options=options, service=webdriver.chrome.service.Service(shutil.which("chromedriver")))
        self.script, self.devtools = self.driver.execute_script, self.driver.execute_cdp_cmd
        self.emulate()

    def close(self):
        self.driver.quit()

    def emulate(self, phone=False, dark=False, size=(1280, 900)):
        width, height = (390, 844) if phone else size
        self.devtools("Emulation.setDeviceMetricsOverride",
                      {"width": width, "height": height, "deviceScaleFactor": 2 if phone else 1, "mobile": phone})
        self.devtools("Emulation.setTouchEmulationEnabled", {"enabled": phone})
        self.devtools("Emulation.setEmulatedMedia",
                      {"features": [{"name": "prefers-color-scheme", "value": "dark" if dark else "light"}]})

    def open(self, web, place=None):
        self.driver.get("about:blank")
        self.driver.get(web.address)
        if place:
            self.script("location.hash = arguments[0]", place)

    def text(self, selector="body"):
        return self.script("return document.querySelector(arguments[0])?.innerText ?? ''", selector)

    def wait_for_text(self, text, selector="body"):
        try:
            wait_for(lambda: text in self.text(selector))
        except AssertionError:
            pytest.fail(f"{text!r} never showed in: {self.text()}")

    def find(self, selector, text=""):
        """The first that is shown, is enabled and has that text. The page may replace it, so use it at once."""
        return wait_for(lambda: self.script("""return [...document.querySelectorAll(arguments[0])].find(each =>
            each.getClientRects().length && !each.disabled && each.textContent.includes(arguments[1]))""", selector, text))

    def count(self, selector):
        return self.script("return document.querySelectorAll(arguments[0]).length", selector)

    def box(self, selector, text=""):
        """Scrolls to it, and returns its left, top, width and height."""
        return wait_for(lambda: self.script("""const found = [...document.querySelectorAll(arguments[0])].find(each =>
                each.getClientRects().length && !each.disabled && each.textContent.includes(arguments[1]));
            found?.scrollIntoView({block: 'nearest'});
            const box = found?.getBoundingClientRect();
            return box && [box.left, box.top, box.width, box.height]""", selector, text))

    def gesture(self, selector, *points, text="", touch=False, while_pressed=None):
        """Presses at the first point, moves through the others, and lets go. They are fractions of the element."""
        left, top, width, height = self.box(selector, text)
        places = [{"x": left + x * width, "y": top + y * height} for x, y in points]
        for step, place in [(0, places[0]), *((1, place) for place in places[1:]), (2, places[-1])]:
            if step == 2 and while_pressed:
                while_pressed()
            if touch:
                self.devtools("Input.dispatchTouchEvent", {"type": ("touchStart", "touchMove", "touchEnd")[step],
                                                           "touchPoints": [place] * (step < 2)})
            else:
                self.devtools("Input.dispatchMouseEvent", {"type": ("mousePressed", "mouseMoved", "mouseReleased")[step],
                                                           "button": "left", "clickCount": 1, **place})

    def click(self, selector, text=""):
        self.gesture(selector, (0.5, 0.5), text=text)

    def type(self, *keys):
        """Into whatever has the focus."""
        from selenium.webdriver import ActionChains
        ActionChains(self.driver).send_keys(*keys).perform()

    def fill(self, selector, *keys):
        self.click(selector)
        self.script("document.activeElement.select()")
        self.type(*keys)

    def errors(self):
        """Those of scripts and of the security policy. A refused request is not one."""
        return [entry["message"] for entry in self.driver.get_log("browser")
                if entry["level"] == "SEVERE" and entry["source"] != "network"]
