"""Correcting guessed sizes by running: where a run leaves bounds, larger ones are tried."""

from collections.abc import Callable, Mapping
from dataclasses import replace

import numpy as np

from backend.abi.copies import on_disk
from backend.abi.launch import BufferFlag, KernelLaunch, make_launch
from backend.abi.signature import ParameterKind
from backend.base.errors import Finding
from backend.sim.control import DEFAULT_STEP_LIMIT, OUT_OF_BOUNDS, UNINITIALIZED
from backend.sim.reports import RunFinding
from backend.sim.run import simulate
from gbetui.run.code import KernelCode
from gbetui.run.data.memory import split_memory
from gbetui.run.data.sharing import stated_flags, stated_unset, with_shared_memory
from gbetui.run.data.values import argument_values
from gbetui.run.inference.blame import buffers_of, with_guesses
from gbetui.run.inference.guess import Growth, Inference
from gbetui.run.launch import Launch
from gbetui.run.options import RunOptions
from gbetui.run.result import Result
from gbetui.run.spec import LaunchSpec, Sizes

MAX_BYTES_IN_MEMORY = 64 << 20  # of the buffers that are kept as they were before a run

_MAX_GROWTH = 1024
_MAX_GROWN_BYTES = 16 << 20
MAX_REPEATED_INSTRUCTIONS = 5_000_000  # a longer run is not repeated


def kernel_launch(
    inference: Inference, inferred: LaunchSpec, flags: Mapping[int, BufferFlag]
) -> KernelLaunch:
    """A run works on copies, so large originals move to disk, also those of `inference.given`."""
    interface = inference.interface
    values = inference.given | argument_values(interface, inferred.arguments)
    arrays = {name: value for name, value in values.items() if isinstance(value, np.ndarray)}
    if sum(array.nbytes for array in arrays.values()) > MAX_BYTES_IN_MEMORY:
        values |= {name: on_disk(array) for name, array in arrays.items()}
        inference.given |= {name: values[name] for name in inference.given}
    spec = inference.spec.over(inferred)
    values = with_shared_memory(interface, spec.arguments, values)
    arguments = [values[parameter.name] for parameter in interface.parameters]
    sizes = spec.global_size, spec.local_size
    launch = make_launch(interface, *sizes, arguments, spec.offset, target=inference.target)
    flags = {**flags, **stated_flags(interface, spec.arguments)}
    return replace(
        launch, buffer_flags=flags, unset=stated_unset(interface, spec.arguments, values)
    )


class SizeSearch:
    """Runs a guessed launch, and again with other sizes if it goes out of bounds."""

    def __init__(
        self,
        code: KernelCode,
        launch: Launch,
        options: RunOptions,
        simulate: Callable[[KernelCode, Launch, RunOptions], Result],
    ) -> None:
        assert launch.inference
        self.code = code
        self.inference = launch.inference
        self.first = replace(launch, inference=None)
        self.options = options
        self.simulate = simulate
        self.parameters = {each.name: each for each in self.inference.interface.parameters}
        may_change = len(self.inference.range.groups) > 1 or any(
            self.parameters[name].kind is not ParameterKind.VALUE
            for name in launch.inferred.arguments
        )
        # The search's own runs must be quick, and must see what leaves bounds.
        self.search_options = options
        if may_change and (options.check or OUT_OF_BOUNDS in options.ignore):
            ignore = options.ignore - {OUT_OF_BOUNDS}
            self.search_options = replace(options, check=False, ignore=ignore)

    def run(self) -> Result:
        options = self.options
        result, notes = self._best_group()
        if options is not self.search_options and not options.control.stop_requested:
            launch = result.launch
            del result  # its buffers, so that memory holds them once
            result = self.simulate(self.code, launch, options)
        findings = [
            with_guesses(finding, self.inference, result.launch.inferred)
            for finding in (*result.findings, *self._unfilled_tiles(result))
        ]
        return replace(result, findings=findings, notes=(*notes, *result.notes))

    def _unfilled_tiles(self, result: Result) -> tuple[Finding, ...]:
        """A group that we guessed too small for its tile would compute with unset memory."""
        options = self.options
        group = result.launch.inferred.local_size
        if not group or not self.inference.range.may_underfill(group):
            return ()
        if options.check or UNINITIALIZED in options.ignore or result.ending != "finished":
            return ()
        return simulate(
            self.code.executable,
            result.launch.copy().kernel,
            checks={UNINITIALIZED},
            step_limit=result.launch.step_limit or DEFAULT_STEP_LIMIT,
            control=options.control,
        ).findings

    def _best_group(self) -> tuple[Result, list[str]]:
        """The first run that stays in bounds, or else the one that leaves them least; and notes."""
        tried = []
        for group in self.inference.range.groups:
            result, growth = self._run_with_growth(group)
            grown = [name for name in self.parameters if growth.get(name, Growth()).times > 1]
            notes = [f"enlarged to what the kernel reaches: {', '.join(grown)}"] if grown else []
            if not self._can_improve(result) or self._just_overruns_tile(result, group):
                return result, notes
            tried.append((result, notes))
        return min(tried, key=lambda each: len(_out_of_bounds(each[0])))

    def _just_overruns_tile(self, result: Result, group: Sizes) -> bool:
        """Only the group's last quarter leaves local memory. A smaller one would hide it."""
        assert result.launch.kernel
        offset = result.launch.kernel.offset
        accesses = self.inference.usage.flow.accesses
        local = {position for position, access in accesses.items() if access.is_local}
        for finding in result.findings:
            if not (isinstance(finding, RunFinding) and finding.rule == OUT_OF_BOUNDS):
                continue
            ids = zip(finding.work_item or (), offset, group, strict=False)
            is_late = any((id - start) % side >= 0.75 * side for id, start, side in ids)
            if not (finding.instruction in local and is_late):
                return False
        return True

    def _run_with_growth(self, group: Sizes) -> tuple[Result, dict[str, Growth]]:
        """Double each guessed buffer that is overrun, and undo that where it did not help."""
        growth: dict[str, Growth] = {}
        result = self._run(group, growth)
        while self._can_improve(result):
            short = [name for name in self._overrun(result) if self._can_grow(result, name, growth)]
            if not short:
                break
            growth |= {name: Growth(2 * growth.get(name, Growth()).times) for name in short}
            result = self._run(group, growth)
        if not growth or result.ending != "finished":
            return result, growth
        hopeless = self._overrun(result) if self._can_improve(result) else set()
        fitted = {
            name: self._fitted(name, group, growth) for name in growth if name not in hopeless
        }
        return result if fitted == growth else self._run(group, fitted), fitted

    def _fitted(self, name: str, group: Sizes, growth: dict[str, Growth]) -> Growth:
        """A size that the kernel only just overruns is kept, so that the overrun is a finding."""
        for size in self.inference.likely_sizes(name, group):
            if size.times < growth[name].times:
                result = self._run(group, growth | {name: size})
                if result.ending == "finished" and name not in self._overrun(result):
                    return Growth(size.times)
        return growth[name]

    def _can_improve(self, result: Result) -> bool:
        is_quick = result.instructions <= MAX_REPEATED_INSTRUCTIONS
        return bool(_out_of_bounds(result)) and is_quick and result.ending == "finished"

    def _overrun(self, result: Result) -> set[str]:
        """The guessed arguments that the accesses out of bounds may have meant."""
        accesses = self.inference.usage.flow.accesses
        suspects = {
            parameter.name
            for position in _out_of_bounds(result)
            for parameter in buffers_of(accesses.get(position), self.inference.interface)
        }
        given = result.launch.given.arguments
        suspects |= {split_memory(given[name]).anchor for name in suspects & given.keys()}
        return suspects & result.launch.inferred.arguments.keys()

    def _can_grow(self, result: Result, name: str, growth: dict[str, Growth]) -> bool:
        if growth.get(name, Growth()).times >= _MAX_GROWTH:
            return False
        if self.parameters[name].kind is ParameterKind.LOCAL:
            kernel = result.launch.kernel
            limit = self.inference.target.max_local_memory
            return kernel is not None and 4 * kernel.local_memory <= limit
        return all(b.after.nbytes < _MAX_GROWN_BYTES for b in result.buffers if b.name == name)

    def _run(self, group: Sizes, growth: dict[str, Growth]) -> Result:
        launch = self.first
        inferred = self.inference.guess(group, growth)
        if inferred != launch.inferred:
            assert launch.kernel
            kernel = kernel_launch(self.inference, inferred, launch.kernel.buffer_flags)
            kernel = replace(kernel, program_data=launch.kernel.program_data)
            launch = replace(launch, kernel=kernel, inferred=inferred)
        return self.simulate(self.code, launch, self.search_options)


def _out_of_bounds(result: Result) -> list[int]:
    """The positions of the instructions that went out of bounds."""
    return [
        finding.instruction
        for finding in result.findings
        if finding.rule == OUT_OF_BOUNDS and finding.instruction is not None
    ]
