"""Runs Xe code with results delayed as long as its annotations allow.

It judges whether a wait is needed, so it shares no code with the checker. It reads iga64's listing,
and takes from iga64 the bytes that each instruction reads and writes. In place of a value, each
byte holds the number of the step that wrote it. A run goes wrong if any step reads another step's
result than it does when all finish at once.
"""

import re
from dataclasses import dataclass, field

from tests.encode import iga

WINDOW = 1000  # steps, before and after the instruction of interest
_ACCUMULATORS = 256  # numbered after the GRFs
_DEPTHS = {"F": 10, "I": 10, "L": 14, "M": 18}

_STATEMENT = re.compile(r"\s*(?:\((?P<prefix>[^)]*)\))?\s*(?P<name>[a-z0-9_]+)(?P<rest>.*)")
_REGISTER = re.compile(r"\b(r|acc)(\d+)(?::(\d+))?(?:\[([-,\d]+)\])?")
_BRANCHES = {"if", "else", "endif", "while", "break", "cont", "goto", "join", "jmpi", "call", "ret"}


@dataclass
class Operation:
    name: str
    is_predicated: bool
    labels: list
    ends_thread: bool
    reads: list  # of slices
    writes: list
    pipe: str = ""
    unit: str = ""
    distance: int = 0
    awaited_pipes: str = ""
    holds: int | None = None
    awaits: dict = field(default_factory=dict)  # by token, "src" or "dst"


class Program:
    def __init__(self, code, target, newer=False):
        self.target = target
        self.operations = []
        self.labels = {}
        listing = iga.disassemble(code, True, target=target, options=["-Xprint-deps"], newer=newer)
        notes = ""
        for line in listing.splitlines():
            if line.startswith("//"):
                notes += line
            elif label := re.fullmatch(r"(\w+):\s*", line):
                self.labels[label[1]] = len(self.operations)
            elif line.strip():
                self.operations.append(self._operation(line.partition("//")[0], notes))
                notes = ""

    def _operation(self, text, notes):
        prefix, name, rest = _STATEMENT.fullmatch(text).groups()
        sets = re.findall(r"\b([ds])[\w-]*:\{([^}]*)\}", notes)
        operation = Operation(
            name,
            "f" in (prefix or ""),
            re.findall(r"\bL\d+", rest),
            "EOT" in rest,
            [each for role, names in sets if role == "s" for each in self._slices(names)],
            [each for role, names in sets if role == "d" for each in self._slices(names)],
        )
        types = re.findall(r":([a-z]+)\b", rest)
        self._place(operation, rest, types)
        if distance := re.search(r"([AFILM]?)@(\d)", rest):
            operation.distance = int(distance[2])
            operation.awaited_pipes = self._awaited_pipes(distance[1], name, types[1:])
        operands, _, braces = rest.partition("{")
        if token := re.search(r"\$(\d+)(?:\.(src|dst))?", braces):
            operation.awaits[int(token[1])] = token[2] or "dst"
            operation.holds = None if token[2] else int(token[1])
        if all_of := re.match(r"\.all(rd|wr)", rest):
            tokens = map(int, re.findall(r"\$(\d+)", operands)) if "$" in operands else range(32)
            operation.awaits |= dict.fromkeys(tokens, "src" if all_of[1] == "rd" else "dst")
        return operation

    def _slices(self, names):
        size = self.target.grf_bytes
        for file, number, count, spans in _REGISTER.findall(names):
            start = (int(number) + (_ACCUMULATORS if file == "acc" else 0)) * size
            if not spans:
                yield slice(start, start + int(count or 1) * size)
            for span in filter(None, spans.split(",")):
                first, _, last = span.partition("-")
                yield slice(start + int(first), start + int(last or first) + 1)

    def _place(self, operation, rest, types):
        device = self.target.ocloc_device
        name = operation.name
        if name.startswith("send"):
            is_local = re.match(r"\.dc.*0x[0-9A-F]*FE\b", rest)
            operation.unit = rest.split()[0] + (" local" if is_local else "")
        elif (name == "math" and device != "lnl") or (device == "mtl" and "df" in types):
            operation.unit = "math"
        elif name in ("sync", "nop", "illegal"):
            pass
        elif device == "tgllp" or name in _BRANCHES:
            operation.pipe = "I"
        elif name == "math":
            operation.pipe = "M"
        else:
            operation.pipe = {"df": "L", "f": "F", "hf": "F"}.get(types[0], "I")

    def _awaited_pipes(self, letter, name, source_types):
        if letter == "A" or self.target.ocloc_device == "tgllp":
            return "FILM"
        if letter or name.startswith("send"):
            return letter or "FILM"
        if "df" in source_types:
            return "L"
        return "F" if source_types and set(source_types) <= {"f", "hf", "vf"} else "I"

    def _choices(self, position):
        """Where the thread can go next, if all its lanes agree. After `ret`, the caller decides."""
        operation = self.operations[position]
        targets = [self.labels[label] for label in operation.labels]
        name = operation.name
        if operation.ends_thread:
            return []
        if name not in _BRANCHES or name in ("endif", "join"):
            return [position + 1]
        jumps = targets[-1:] if name in ("goto", "cont") else targets[:1]
        if name == "break":
            jumps = [targets[-1] + 1]
        may_stay = operation.is_predicated or name == "if" or (name == "call" and not jumps)
        return jumps + [position + 1] * may_stay

    def leading_to(self, goal):
        """The positions from which the goal can be reached."""
        earlier = {}
        for position, operation in enumerate(self.operations):
            for choice in self._choices(position) + [position + 1] * (operation.name == "call"):
                earlier.setdefault(choice, []).append(position)
        found = {goal}
        work = [goal]
        while work:
            news = set(earlier.get(work.pop(), ())) - found
            found |= news
            work += news
        return found

    def path_through(self, goal, leading, chance):
        """Random positions that a thread could pass, around the goal. Empty if it was missed."""
        path = []
        returns = []
        position = 0
        end = None
        while position < len(self.operations) and len(path) < (end or 100 * WINDOW):
            path.append(position)
            if position == goal and end is None:
                end = len(path) + WINDOW
            name = self.operations[position].name
            choices = self._choices(position) + returns[-1:] * (name == "ret")
            if not choices:
                break
            following = chance.choice([c for c in choices if not end and c in leading] or choices)
            if name == "call" and following != position + 1:
                returns.append(position + 1)
            elif name == "ret" and returns and following == returns[-1]:
                returns.pop()
            position = following
        return path[max(end - 2 * WINDOW, 0) :] if end else []


class _Run:
    """Some operations are as slow as they may be, and the others finish at once."""

    def __init__(self, size, is_slow, reads_late):
        self.is_slow = is_slow
        self.reads_late = reads_late
        self.registers = [-1] * size * (_ACCUMULATORS + 16)
        self.forwarded = self.registers.copy()  # a pipe hands its accumulators on by itself
        self.first_accumulator = size * _ACCUMULATORS
        self.unfinished = []  # of (step, operation)
        self.seen = {}

    def step(self, step, operation, after_jump):
        self._wait(operation, after_jump)
        if not self.is_slow(operation):
            self._read(step, operation)
            self._write(step, operation, self.registers)
        else:
            if not self.reads_late:
                self._read(step, operation, forwards=bool(operation.pipe))
            self.unfinished.append((step, operation))
        self._write(step, operation, self.forwarded)

    def _wait(self, operation, after_jump):
        unfinished = self.unfinished
        while unfinished and (pipe := unfinished[0][1].pipe):
            allowed = operation.distance - 1 if pipe in operation.awaited_pipes else _DEPTHS[pipe]
            if len(unfinished) <= allowed and not after_jump:
                break
            self._finish(unfinished[0])
        for entry in unfinished[:] if operation.awaits else ():
            if operation.awaits.get(entry[1].holds) == "dst":
                self._finish(entry)
            elif entry[1].holds in operation.awaits:
                self._read(*entry)

    def _finish(self, entry):
        self._read(*entry)
        self._write(*entry, self.registers)
        self.unfinished.remove(entry)

    def _read(self, step, operation, forwards=False):
        if step in self.seen:
            return
        for earlier, other in self.unfinished if operation.unit else ():
            if earlier < step and other.unit == operation.unit:  # a unit reads in order
                self._read(earlier, other)
        self.seen[step] = [
            (self.forwarded if forwards and at.start >= self.first_accumulator else self.registers)[
                at
            ]
            for at in operation.reads
        ]

    @staticmethod
    def _write(step, operation, registers):
        for at in operation.writes:
            registers[at] = [step] * (at.stop - at.start)

    def along(self, operations, path):
        for step, position in enumerate(path):
            self.step(step, operations[position], step > 0 and position != path[step - 1] + 1)
        for entry in self.unfinished:
            self._read(*entry)
        return self.seen


def _schedules(intact, weakened):
    """The ways to be slow that the difference between the two could show up."""
    for pipe in intact.awaited_pipes if intact.distance != weakened.distance else "":
        yield (lambda each, pipe=pipe: each.pipe == pipe), False
        yield (lambda each, pipe=pipe: each.pipe == pipe), True
    if tokens := intact.awaits.keys() - weakened.awaits.keys():
        yield (lambda each: each.holds in tokens), False
        yield (lambda each: each.holds in tokens), True
        yield (lambda each: each.unit), True


def is_needed(program, position, weakened, chance, paths=4):
    """Whether a run goes wrong with `weakened` at that position, where the original's does not."""
    size = program.target.grf_bytes
    intact = program.operations
    changed = [*intact[:position], weakened, *intact[position + 1 :]]
    leading = program.leading_to(position)
    for path in sorted(
        {tuple(program.path_through(position, leading, chance)) for _ in range(paths)}
    ):
        right = _Run(size, lambda _: False, False).along(intact, path)
        for is_slow, reads_late in _schedules(intact[position], weakened):
            seen = _Run(size, is_slow, reads_late).along(changed, path)
            if seen != right:
                before = _Run(size, is_slow, reads_late).along(intact, path)
                if any(seen[step] != right[step] == before[step] for step in right):
                    return True
    return False
