"""In the debugger, a branch shows the thread's own masks."""

import re

from tests.app.driving import drives_app, opened
from tests.inputs import saved

SOURCE = """kernel void k(global int *a) {
    if (get_local_id(0) < 5) atomic_inc(a);
}"""


@drives_app
async def test_a_branch_shows_the_lanes_that_it_parks(tmp_path):
    async with opened(saved(tmp_path, "k.cl", SOURCE), (120, 40)) as user:
        await user.press("5", "d")
        await user.find("f0.0) if")
        await user.do("run_to_cursor", "inspect('REGIONS')")
        rows = re.findall(r"(before|after|parks) +([■· ]+)", user.inspector)
        masks = {name: cells.replace(" ", "") for name, cells in rows}
        assert masks == {
            "before": "■" * 16,
            "after": "■" * 5 + "·" * 11,
            "parks": "·" * 5 + "■" * 11,
        }
