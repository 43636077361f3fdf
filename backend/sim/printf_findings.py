"""What went wrong with printf, as findings."""

from collections.abc import Iterator

from backend.abi.interface import Segment
from backend.base.location import Location
from backend.isa.executable import Executable
from backend.sim.control import PRINTF_FORMAT, PRINTF_LOST
from backend.sim.dispatch import Dispatch
from backend.sim.printf import Printout
from backend.sim.reports import RunFinding


def printf_findings(
    printout: Printout, executable: Executable, dispatch: Dispatch, is_finished: bool
) -> Iterator[RunFinding]:
    calls = executable.interface.printf_calls if executable.interface else ()
    start = dispatch.segment_addresses.get(Segment.STRINGS, 0)
    locations = {start + call.format_offset: call.location for call in calls}
    for address, mismatch in printout.mismatches.items():
        yield _finding(PRINTF_FORMAT, mismatch.message, locations.get(address), mismatch.count)
    if printout.is_past_limit or (printout.loss and is_finished):
        kept = len(printout.records)
        message = f"printf's output is lost after {kept:,} calls: {printout.loss}"
        yield _finding(PRINTF_LOST, message, locations.get(printout.last_format), 1)


def _finding(rule: str, message: str, location: Location | None, count: int) -> RunFinding:
    line = f", line {location.line}" if location and location.line else ""
    return RunFinding(rule, message + line, location, count=count)
