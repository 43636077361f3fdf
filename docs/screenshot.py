"""Makes docs/screenshot.svg and docs/debugger.svg from the real app: python docs/screenshot.py"""

import asyncio
import re
from pathlib import Path

from gbetui.app.application import Application
from gbetui.samples import samples

PICTURES = {  # the sample, the size and the keys
    "screenshot": ("brighten.cl", (200, 38), ["p", "down", "down", "4", *["down"] * 3, "5"]),
    "debugger": ("collatz.cl", (200, 38), [*["down"] * 3, "b", "c", "c", "c", "5", "s", "s"]),
}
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
    for name, (sample, size, keys) in PICTURES.items():
        path = next(each.path for each in samples() if each.path.name == sample)
        svg = asyncio.run(capture(Application(str(path)), size, keys))
        Path(__file__).with_name(f"{name}.svg").write_text(svg, encoding="utf-8")
