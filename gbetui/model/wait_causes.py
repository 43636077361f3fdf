"""Puts into words the causes that the scoreboard pass recorded for its waits."""

from collections.abc import Iterator
from dataclasses import replace

from backend.base.provenance import Origin
from backend.build import KernelBuild
from backend.isa.instruction import Annotation, Instruction, TokenUse, instructions_of
from backend.isa.opcodes import SyncFunction
from backend.isa.printer import format_annotation
from backend.isa.rules.analysis import mnemonic_of
from backend.isa.scoreboard.flow import instruction_starts
from backend.ra.annotate.causes import Cause, Dependence
from backend.ra.annotate.resources import describe_resources

_SENTENCES = {
    Dependence.READ_AFTER_WRITE: "{user} reads {shared}, which {earlier} writes (read after write)",
    Dependence.WRITE_AFTER_WRITE: (
        "{user} writes to {shared}, as {earlier} does (write after write)"
    ),
    Dependence.WRITE_AFTER_READ: (
        "{user} writes to {shared}, which {earlier} reads (write after read)"
    ),
    Dependence.AFTER_CONTROL: "{earlier} names a control register, so {user} may not overlap it",
    Dependence.AFTER_INDIRECT: (
        "{earlier} reads through a0, and on this target Intel's compiler lets nothing overlap that"
    ),
    Dependence.FENCE_AFTER_LOAD: (
        "{user} is a fence of local memory, and on this GPU it could overtake {earlier}"
    ),
    Dependence.NAMES_CONTROL: "{user} names a control register, so every pipe must be empty",
    Dependence.WRITES_ADDRESS: (
        "{user} writes a0, and the hardware does not check that earlier ones have read it"
    ),
    Dependence.ENDS_THREAD: "{user} ends the thread, so every pipe must be empty",
}


class WaitCauses:
    def __init__(self, build: KernelBuild) -> None:
        self._causes = build.wait_causes
        has_waits = build.allocated and self._causes
        self._code = instructions_of(build.allocated.code) if build.allocated and has_waits else []
        self._positions = {each.origin: position for position, each in enumerate(self._code)}
        self._starts = instruction_starts(self._code)

    def of(self, origin: Origin) -> Iterator[tuple[str, str]]:
        """Each wait that the instruction carries, with a sentence. A wait may have several."""
        if origin not in self._positions:
            return
        carrier = self._code[self._positions[origin]]
        for cause in self._causes.get(origin, ()):
            yield _wait(carrier, cause), self._sentence(carrier, cause)

    def _sentence(self, carrier: Instruction, cause: Cause) -> str:
        is_own = cause.user is carrier.origin
        text = _SENTENCES[cause.dependence].format(
            user=f"this {mnemonic_of(carrier)}" if is_own else self._name(cause.user),
            earlier=self._earlier(cause),
            shared=describe_resources(cause.resources) if cause.resources else "",
        )
        if cause.token is not None and _takes(carrier, cause.token):
            return f"{text}; taking its token waits for it"
        if not is_own and not isinstance(carrier.subfunction, SyncFunction):
            return f"{text}; that instruction has no room for the wait, so this one carries it"
        return text

    def _earlier(self, cause: Cause) -> str:
        if cause.earlier is None:
            return ""
        is_in_loop = self._positions[cause.earlier] >= self._positions[cause.user]
        return self._name(cause.earlier) + (" of an earlier round" if is_in_loop else "")

    def _name(self, origin: Origin) -> str:
        position = self._positions[origin]
        return f"the {mnemonic_of(self._code[position])} at {self._starts[position]:04x}"


def _takes(instruction: Instruction, token: int) -> bool:
    annotation = instruction.annotation
    return bool(annotation and annotation.token == token and annotation.token_use is TokenUse.TAKE)


def _wait(carrier: Instruction, cause: Cause) -> str:
    """The part of the annotation that the cause explains."""
    annotation = carrier.annotation or Annotation()
    if cause.token is None:
        return format_annotation(replace(annotation, token=None))
    uses = {SyncFunction.ALLRD: TokenUse.SOURCES, SyncFunction.ALLWR: TokenUse.RESULT}
    function = carrier.subfunction
    use = uses.get(function) if isinstance(function, SyncFunction) else None
    return format_annotation(Annotation(token=cause.token, token_use=use or annotation.token_use))
