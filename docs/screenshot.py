"""Makes docs/screenshot.svg from the real app: python docs/screenshot.py"""

import asyncio
import re
from pathlib import Path

from gbetui.app.application import Application
from gbetui.samples import samples

SAMPLE = "brighten.cl"
SIZE = (200, 38)
KEYS = ["p", "down", "down", "4", "down", "down", "down", "5"]
FONTS = '"DejaVu Sans Mono", Menlo, Consolas, monospace'


async def capture(app, size, keys):
    async with app.run_test(size=size) as pilot:
        for key in [None, *keys]:
            if key:
                await pilot.press(key)
            await pilot.pause()
            while app.workbench.is_busy or app.workbench.activity():
                await pilot.pause(0.05)
        await pilot.pause()
        return self_contained(app.export_screenshot(title="gbetui"))


def self_contained(svg):
    """Rich's export loads a font from the web, and names its styles at random."""
    svg = re.sub(r"\s*@font-face \{.*?\}|\s*<!--.*?-->", "", svg, flags=re.DOTALL)
    svg = svg.replace("Fira Code, monospace", FONTS)
    svg = svg.replace("<svg ", '<svg xml:space="preserve" ', 1)
    return re.sub(r"terminal-\d+", "terminal", svg)


if __name__ == "__main__":
    path = next(sample.path for sample in samples() if sample.path.name == SAMPLE)
    svg = asyncio.run(capture(Application(str(path)), SIZE, KEYS))
    Path(__file__).with_suffix(".svg").write_text(svg, encoding="utf-8")
