"""Headless Chromium, driven over its DevTools pipe."""

import json
import os
import signal
import subprocess
from contextlib import contextmanager

from tests.tools import require_tool

_FLAGS = (
    "--headless --remote-debugging-pipe --window-size=1700,950 --no-first-run --disable-gpu "
    "--disable-quic --disable-sync --disable-background-networking --disable-component-update"
)


class Browser:
    def __init__(self, process):
        self._process, self._session, self._count = process, {}, 0
        self._unread, self._events = b"", []
        target = self.call("Target.createTarget", url="about:blank")
        self._session = self.call("Target.attachToTarget", flatten=True, **target)
        for domain in ("Page", "Runtime", "Network", "Log"):
            self.call(f"{domain}.enable")

    def _receive(self):
        while b"\0" not in self._unread:
            self._unread += (data := self._process.stdout.read1())
            assert data, "the browser has ended"
        text, _, self._unread = self._unread.partition(b"\0")
        self._events.append(json.loads(text))
        return self._events[-1]

    def call(self, method, **params):
        self._count += 1
        message = {"id": self._count, "method": method, "params": params, **self._session}
        self._process.stdin.write(json.dumps(message).encode() + b"\0")
        self._process.stdin.flush()
        while (reply := self._receive()).get("id") != self._count:
            pass
        assert "result" in reply, reply
        return reply["result"]

    def events(self, method):
        return [each["params"] for each in self._events if each.get("method") == method]

    def open(self, url):
        self.call("Page.navigate", url="about:blank")
        self.value("0")
        self._events.clear()
        self.call("Page.navigate", url=url)
        while not self.value("location.protocol == 'file:' && document.readyState == 'complete'"):
            pass

    @property
    def requests(self):
        return [each["request"]["url"] for each in self.events("Network.requestWillBeSent")]

    @property
    def complaints(self):
        return self.events("Runtime.exceptionThrown") + self.events("Log.entryAdded")

    def value(self, expression):
        return self.call("Runtime.evaluate", expression=expression, returnByValue=True)[
            "result"
        ].get("value")

    def texts(self, selector):
        """Of what is visible."""
        found = f"[...document.querySelectorAll({json.dumps(selector)})]"
        return self.value(f"{found}.filter(e => e.checkVisibility()).map(e => e.innerText)")

    def click(self, selector, text=""):
        x, y = self.value(f"""(() => {{
            const found = [...document.querySelectorAll({json.dumps(selector)})]
                .find(e => e.checkVisibility() && e.textContent.includes({json.dumps(text)}));
            found.scrollIntoView({{block: "nearest"}});
            const box = found.getBoundingClientRect();
            return [box.x + 20, box.y + box.height / 2];
        }})()""")
        for type in ("mousePressed", "mouseReleased"):
            self.call("Input.dispatchMouseEvent", type=type, x=x, y=y, button="left", clickCount=1)

    def press(self, key):
        self.call("Input.dispatchKeyEvent", type="keyDown", key=key)


@contextmanager
def chromium(profile):
    is_root = hasattr(os, "geteuid") and os.geteuid() == 0
    command = [require_tool("chromium"), *_FLAGS.split(), f"--user-data-dir={profile}"]
    command += ["--no-sandbox"] * is_root  # as root it starts in no other way
    on_3_and_4 = 'exec "$@" 3<&0 4>&1 </dev/null >/dev/null 2>&1'
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen(
        ["sh", "-c", on_3_and_4, "sh", *command], start_new_session=True, **pipes
    ) as process:
        try:
            yield Browser(process)
        finally:
            os.killpg(process.pid, signal.SIGKILL)
