"""Advice on a profile. Each sentence states only what was counted."""

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import cached_property
from itertools import pairwise
from pathlib import PurePath

from backend.abi.launch import KernelLaunch
from backend.base.errors import Location
from backend.base.wording import counted
from backend.encode.encoder import instruction_offsets
from backend.isa.executable import Executable
from backend.isa.instruction import instructions_of
from backend.isa.memory import Space
from gbetui.run.profile.data import Access, Advice, Costs, line_of

_NOTABLE = 0.1  # the share of the kernel's total that a waste must reach
_LEAST_FACTOR = 2  # of a message's cost over the fewest possible
_LEAST_EXTRA_LINES = 2  # a message's, so that one which merely straddles a line gets no advice
_IDLE_SHARE = 0.25


def advise(
    executable: Executable,
    launch: KernelLaunch | None,
    costs: Sequence[Costs],
    totals: Costs,
    accesses: Mapping[int, Access],
) -> tuple[Advice, ...]:
    adviser = _Adviser(executable, launch, costs, totals, accesses)
    found = [
        *adviser.scattered_accesses(),
        *adviser.bank_conflicts(),
        *adviser.atomic_conflicts(),
        *adviser.spills(),
        *adviser.private_memory(),
        *adviser.idle_lanes(),
    ]
    return tuple(sorted(found, key=lambda each: -costs[each.instruction].estimated_cycles))


class _Adviser:
    def __init__(
        self,
        executable: Executable,
        launch: KernelLaunch | None,
        costs: Sequence[Costs],
        totals: Costs,
        accesses: Mapping[int, Access],
    ) -> None:
        self._executable = executable
        self._instructions = instructions_of(executable.code)
        self._launch = launch
        self._costs = costs
        self._totals = totals
        self._accesses = accesses

    def scattered_accesses(self) -> Iterator[Advice]:
        for positions in self._alike_sends(Space.GLOBAL):
            own = self._sum(positions)
            extra = own.cache_lines - own.fewest_cache_lines
            if (
                own.cache_lines < _LEAST_FACTOR * own.fewest_cache_lines
                or extra < _LEAST_EXTRA_LINES * own.global_messages
                or extra < _NOTABLE * self._totals.cache_lines
            ):
                continue
            worst = self._most(positions, lambda each: each.cache_lines - each.fewest_cache_lines)
            access = self._accesses[worst]
            lines = _mean(own.cache_lines, own.global_messages)
            fewest = _mean(own.fewest_cache_lines, own.global_messages)
            is_even = own.cache_lines == access.cache_lines * own.global_messages
            claim = f"touches {lines} cache lines where {fewest} would do"
            yield self._advice("scattered-access", worst, claim + self._detail(worst, is_even))

    def bank_conflicts(self) -> Iterator[Advice]:
        """A message takes one pass over the banks, and one more for each conflict."""
        all_passes = self._totals.local_messages + self._totals.bank_conflicts
        for positions in self._alike_sends(Space.LOCAL):
            own = self._sum(positions)
            passes = own.local_messages + own.bank_conflicts
            fewest_passes = own.local_messages + own.fewest_bank_conflicts
            if passes < _LEAST_FACTOR * fewest_passes:
                continue
            if passes - fewest_passes < _NOTABLE * all_passes:
                continue
            worst = self._most(positions, lambda each: each.bank_conflicts)
            conflicts = _mean(own.bank_conflicts, own.local_messages)
            fewest = _mean(own.fewest_bank_conflicts, own.local_messages)
            noun = "bank conflict" if conflicts == "1" else "bank conflicts"
            claim = f"has {conflicts} {noun} where {'none' if fewest == '0' else fewest} would do"
            most = self._accesses[worst].bank_conflicts
            is_even = own.bank_conflicts == most * own.local_messages
            yield self._advice("bank-conflicts", worst, claim + self._detail(worst, is_even))

    def atomic_conflicts(self) -> Iterator[Advice]:
        for positions in (*self._alike_sends(Space.GLOBAL), *self._alike_sends(Space.LOCAL)):
            own = self._sum(positions)
            addresses = own.atomics - own.atomic_conflicts
            if own.atomics < _LEAST_FACTOR * addresses:
                continue
            if own.atomic_conflicts < _NOTABLE * self._totals.messages:
                continue
            worst = self._most(positions, lambda each: each.atomic_conflicts)
            lanes = _mean(own.atomics, own.messages)
            distinct = _mean(addresses, own.messages)
            noun = "address" if distinct == "1" else "addresses"
            claim = f"has {lanes} lanes on {distinct} {noun}, in the average {self._deed(worst)}"
            caveat = "the estimate leaves out what such conflicts cost"
            yield self._advice("atomic-conflicts", worst, f"{claim}; {caveat}")

    def spills(self) -> Iterator[Advice]:
        total = self._totals.scratch_messages
        if total and total >= _NOTABLE * self._totals.messages:
            worst, own = self._worst_line(lambda each: each.scratch_messages)
            claim = f"has {own.scratch_messages:,} of the {total:,} spills and fills"
            cause = "the kernel's values do not all fit in the registers"
            yield self._advice("spills", worst, f"{claim}: {cause}")

    def private_memory(self) -> Iterator[Advice]:
        total = self._totals.private_messages
        if total and total >= _NOTABLE * self._totals.messages:
            worst, own = self._worst_line(lambda each: each.private_messages)
            claim = f"sends {own.private_messages:,} of the kernel's {total:,} messages"
            cause = "to private data that is in memory, and not in registers"
            yield self._advice("private-memory", worst, f"{claim} {cause}")

    def idle_lanes(self) -> Iterator[Advice]:
        interface = self._executable.interface
        if not (self._launch and interface) or self._totals.idle_share < _IDLE_SHARE:
            return
        worst, own = self._worst_line(lambda each: each.idle_lanes)
        claim = f"runs with {own.idle_share:.0%} of its lanes idle"
        items = math.prod(self._launch.local_size)
        spare = -items % interface.simd
        if 2 * spare / (items + spare) >= own.idle_share:  # that explains at least half
            group = f"a work-group of {counted(items, 'work-item')}"
            claim += f": {group} leaves {spare} of a thread's {interface.simd} lanes empty"
            yield self._advice("unfilled-threads", worst, claim)
        elif own.idle_share > spare / interface.simd and not self._launch.short_sizes:
            # No thread lacks so many work-items, so a branch has turned some off.
            claim += ": the work-items of a thread take different paths"
            yield self._advice("divergence", worst, claim)

    @cached_property
    def _lines(self) -> list[Location | None]:
        return [*map(line_of, self._instructions)]

    def _sum(self, positions: Sequence[int]) -> Costs:
        return sum((self._costs[position] for position in positions), Costs())

    def _most(self, positions: Sequence[int], measure: Callable[[Costs], int]) -> int:
        return max(positions, key=lambda position: measure(self._costs[position]))

    def _place(self, position: int) -> Location | int:
        """An instruction with no line stands for itself."""
        return self._lines[position] or position

    def _worst_line(self, measure: Callable[[Costs], int]) -> tuple[int, Costs]:
        """Its worst instruction, and the costs of them all."""
        lines: dict[Location | int, list[int]] = {}
        for position in range(len(self._costs)):
            lines.setdefault(self._place(position), []).append(position)
        worst = max(lines.values(), key=lambda line: sum(measure(self._costs[n]) for n in line))
        return self._most(worst, measure), self._sum(worst)

    def _alike_sends(self, space: Space) -> list[list[int]]:
        """The positions of those that do the same to one memory, on one line."""
        alike: dict[object, list[int]] = {}
        for position, access in self._accesses.items():
            if access.space is space:
                alike.setdefault((self._place(position), self._deed(position)), []).append(position)
        return [*alike.values()]

    def _deed(self, position: int) -> str:
        """Such as "read of a"."""
        message = self._instructions[position].message
        memory = self._accesses[position].memory
        if message is None:
            return f"access to {memory}"
        if message.operation:
            return f"atomic on {memory}"
        return f"read of {memory}" if message.kind.reads else f"write to {memory}"

    def _detail(self, position: int, is_even: bool) -> str:
        detail = f", in {'each' if is_even else 'the average'} {self._deed(position)}"
        if stride := _stride(self._accesses[position]):
            detail += f"; the worst has its lanes {abs(stride):,} bytes apart"
        return detail

    def _advice(self, rule: str, position: int, claim: str) -> Advice:
        line = self._lines[position]
        if line is None:
            offset = instruction_offsets(self._executable.code)[position]
            place = f"the instruction at 0x{offset:04x}"
        elif len({each.file for each in self._lines if each}) > 1:
            place = f"line {line.line} of {PurePath(line.file).name}"
        else:
            place = f"line {line.line}"
        return Advice(rule, f"{place} {claim}", line, position)


def _mean(total: int, count: int) -> str:
    return f"{total / count:.1f}".removesuffix(".0")


def _stride(access: Access) -> int | None:
    """The bytes from each active lane to its neighbour, if they are the same for all."""
    pairs = pairwise(access.offsets)
    steps = {second - first for first, second in pairs if first is not None and second is not None}
    return steps.pop() if len(steps) == 1 else None
