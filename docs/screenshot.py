"""Makes docs/screenshot.svg and docs/debugger.svg from the real app: python docs/screenshot.py"""

import asyncio
from pathlib import Path

from gbetui.app.application import Application
from gbetui.document.samples import samples
from gbetui.views.export.screens import as_svg, capture

PICTURES = {  # the sample, the size and the keys
    "screenshot": ("brighten.cl", (200, 38), [*" sp", "down", "down", "4", *["down"] * 3, "5"]),
    "debugger": ("collatz.cl", (200, 38), [*["down"] * 3, "d", "b", "c", "c", "c", "5", "s", "s"]),
}


async def picture(app, size, keys):
    async with app.run_test(size=size) as pilot:
        for key in [None, *keys]:
            if key:
                await pilot.press(key)
            await pilot.pause()
            jobs = app.main.jobs
            while (
                app.main.is_busy
                or jobs.is_running("names")
                or jobs.status()
                or not app.dispatcher.is_idle
            ):
                await pilot.pause(0.05)
        await pilot.pause()
        return as_svg(capture(app.screen))


if __name__ == "__main__":
    for name, (sample, size, keys) in PICTURES.items():
        path = next(each.path for each in samples() if each.path.name == sample)
        svg = asyncio.run(picture(Application(str(path)), size, keys))
        Path(__file__).with_name(f"{name}.svg").write_text(svg, encoding="utf-8")
