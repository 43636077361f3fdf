"""A profile, as records for JSON."""

from dataclasses import asdict

from backend.base.errors import Location
from backend.isa.printer import format_instruction
from backend.timing.results import Estimate
from gbetui.cli.records import Record, location_record
from gbetui.document.model import Unit
from gbetui.run.profile.data import COST_NAMES, Access, Costs, Profile


def profile_record(unit: Unit, profile: Profile) -> Record:
    def costs_record(costs: Costs) -> Record:
        record: Record = {name: getattr(costs, name) for name in COST_NAMES}
        return record if profile.estimate else record | {"estimated_cycles": None}

    rows = zip(unit.words, unit.instructions, profile.instructions, strict=True)
    return {
        "target": unit.target.name,
        "complete": profile.estimate is not None,
        "groups": profile.groups,
        "sampled_groups": profile.sampled_groups,
        "totals": costs_record(profile.totals),
        "lines": [_place(line) | costs_record(costs) for line, costs in profile.lines.items()],
        "by_instruction": [
            {
                "offset": word.offset,
                "text": format_instruction(instruction),
                **location_record(instruction.origin.location),
                **costs_record(costs),
                "worst_access": _access_record(profile.accesses.get(position)),
            }
            for position, (word, instruction, costs) in enumerate(rows)
        ],
        "occupancy": asdict(profile.occupancy),
        "estimate": profile.estimate and estimate_record(profile.estimate),
        "advice": [
            {
                "rule": each.rule,
                "message": each.message,
                **_place(each.location),
                "offset": unit.words[each.instruction].offset,
            }
            for each in profile.advice
        ],
    }


def _place(line: Location | None) -> Record:
    return {"file": line and line.file, "line": line and line.line}


def _access_record(access: Access | None) -> Record | None:
    if access is None:
        return None
    spans = [[span.start, span.stop] for span in access.spans]
    return asdict(access) | {"space": access.space.name.lower(), "spans": spans}


def estimate_record(estimate: Estimate) -> Record:
    return {
        "cycles": estimate.cycles,
        "microseconds": estimate.microseconds,
        "device": estimate.device,
        "bound": estimate.bound,
        "reason": estimate.reason,
        "utilization": {unit.name.lower(): share for unit, share in estimate.utilization.items()},
        "states": {state.name.lower(): share for state, share in estimate.states.items()},
    }
