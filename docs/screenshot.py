"""Makes the pictures in docs/ from the real app: python docs/screenshot.py"""

import asyncio
from pathlib import Path

from gbetui.app.application import Application
from gbetui.document.samples import samples
from gbetui.model.keys import MAIN_KEYS
from gbetui.model.lessons.catalogue import COURSE
from gbetui.views.export.screens import as_svg, capture

COLUMNS = 120  # so that the text can be read at the width of a web page
SAMPLES = {each.path.name: each.path for each in samples()}
TRANSPOSE = Path(__file__).with_name("transpose.cl")
DOWN = "move(1)"
PICTURES = {  # the file, the rows and the commands
    "screenshot": (SAMPLES["brighten.cl"], 34, [DOWN, DOWN, "stage(5)", *[DOWN] * 3]),
    "profile": (TRANSPOSE, 34, ["profile"]),
    "timeline": (TRANSPOSE, 34, ["profile", "inspect('TIMELINE')"]),
    "stride": (COURSE / "strides.asm", 26, []),
    "debugger": (
        SAMPLES["collatz.cl"],
        34,
        ["debug", *[DOWN] * 5, "breakpoint", *["resume(1)"] * 3],
    ),
}


async def picture(path, rows, calls):
    app = Application(str(path))
    async with app.run_test(size=(COLUMNS, rows)) as pilot:
        for call in [None, *calls]:
            if call:
                await pilot.press(*MAIN_KEYS.sequence(call))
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
    for name, scene in PICTURES.items():
        svg = asyncio.run(picture(*scene))
        Path(__file__).with_name(f"{name}.svg").write_text(svg, encoding="utf-8")
