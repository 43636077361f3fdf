"""A document holds units: kernels with every stage that exists for them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from enum import Enum
from functools import cached_property
from itertools import accumulate

from backend.abi.interface import KernelInterface
from backend.abi.signature import Parameter
from backend.base.errors import Error, Finding, Location, UnsupportedError
from backend.base.provenance import nearest_among
from backend.base.sources import BITCODE_MAGIC, Language, SourceFile
from backend.build import KernelBuild
from backend.encode.decoder import decode, split
from backend.encode.encoder import encode, encode_each, instruction_offsets
from backend.isa.describe import describe_send
from backend.isa.executable import Executable
from backend.isa.instruction import Instruction, instructions_of
from backend.isa.messages import BINDLESS_INDEX
from backend.isa.rules import check_code
from backend.isa.targets import DEFAULT_TARGET, Target
from backend.sim.prologue import surface_fields
from gbetui.document.folders import folders_of
from gbetui.document.settings import OCLOC, Settings, Stage


class FileKind(Enum):
    """What a file holds, and so which stages it has."""

    OPENCL = "OpenCL C", tuple(Stage)
    LLVM = "LLVM IR", tuple(Stage)
    SPIRV = "SPIR-V", tuple(Stage)
    LINKED = "a program of several sources", tuple(Stage)
    GBE = "GBE IR", tuple(stage for stage in Stage if stage is not Stage.LLVM)
    ASSEMBLY = "Gen assembly", (Stage.SOURCE, Stage.REGS, Stage.BINARY)
    BINARY = "a GPU binary", (Stage.REGS, Stage.BINARY)
    RAW = "raw Gen code", (Stage.REGS, Stage.BINARY)

    def __init__(self, description: str, stages: tuple[Stage, ...]) -> None:
        self.description = description
        self.stages = stages
        self.is_compiled = Stage.SELECT in stages


LANGUAGES = {
    FileKind.OPENCL: Language.OPENCL,
    FileKind.LLVM: Language.LLVM,
    FileKind.SPIRV: Language.SPIRV,
}


class NoKernelError(Error):
    """The file is sound, and holds no kernel."""


@dataclass(frozen=True, slots=True)
class CodeWord:
    """One instruction in memory. `data` is empty if it has no encoding; `problem` says why."""

    offset: int
    data: bytes
    problem: str = ""


@dataclass
class Unit:
    """One kernel. Code that was not compiled here has only the `allocated` stage."""

    build: KernelBuild
    path: str
    target: Target
    stored_code: bytes | None = None  # as a binary file holds it
    unrunnable: str | None = None  # why the code can only be viewed
    # The parameters of each kernel of an OpenCL C program. Other files may hold only part of one.
    siblings: Mapping[str, Sequence[Parameter]] = field(default_factory=dict)

    @property
    def name(self) -> str:
        return self.build.name

    @property
    def signature(self) -> str:
        words = (f"{each.type_name} {each.name}".strip() for each in self.build.parameters)
        return f"({', '.join(words)})"

    @property
    def summary(self) -> str:
        return f"error: {self.build.error.message}" if self.build.error else self.signature

    @property
    def executable(self) -> Executable:
        if self.build.error or self.build.allocated is None:
            raise self.build.error or Error("the kernel has no Gen code", Location(self.path))
        return self.build.allocated

    @property
    def runnable(self) -> Executable:
        if self.unrunnable:
            message = f"{self.name} can be viewed and checked, but no more: {self.unrunnable}"
            raise UnsupportedError(message, Location(self.path))
        return self.executable

    @property
    def interface(self) -> KernelInterface | None:
        executable = self.build.allocated or self.build.selected
        return executable.interface if executable else None

    def access_note(self, instruction: Instruction) -> str | None:
        """Where a send's pointer may point, if its descriptors do not say."""
        message = instruction.message
        if message and message.surface == BINDLESS_INDEX:
            return self._bindless_names.get(id(instruction))
        if not instruction.descriptors or (message and not message.kind.is_a64):
            return None
        notes = self.build.access_notes
        return next((notes[each] for each in nearest_among(instruction.origin, notes)), None)

    @cached_property
    def _bindless_names(self) -> dict[int, str]:
        """By the id of a send, since equal instructions may reach different buffers."""
        executable = self.build.allocated
        if executable is None or (interface := executable.interface) is None:
            return {}
        fields = surface_fields(executable.code, interface, self.target)
        return {
            id(self.instructions[position]): f"{interface.parameters[field.parameter].name}[]"
            for position, field in fields.items()
            if field.parameter is not None
        }

    def describe_send(self, instruction: Instruction) -> str | None:
        meaning = describe_send(instruction, self.interface)
        note = self.access_note(instruction)
        return f"{meaning}; pointer origins: {note}" if note else meaning

    @cached_property
    def instructions(self) -> list[Instruction]:
        return instructions_of(self.build.allocated.code) if self.build.allocated else []

    @cached_property
    def findings(self) -> list[Finding]:
        """An instruction can obey every rule and still have no encoding. That counts too."""
        found = check_code(self.build.allocated.code, self.target) if self.build.allocated else []
        explained = {finding.instruction for finding in found}
        found += [
            Finding("no-encoding", word.problem, self.instructions[n].origin.location, n)
            for n, word in enumerate(self.words)
            if not word.data and n not in explained
        ]
        return sorted(found, key=lambda finding: finding.instruction or 0)

    @cached_property
    def code(self) -> bytes:
        return self.stored_code or encode(self.executable.code, self.target).data

    @property
    def words_target(self) -> Target:
        """Stored bytes keep their own encoding while they are checked against a sibling."""
        return self.executable.target if self.stored_code else self.target

    @cached_property
    def words(self) -> list[CodeWord]:
        """One for each instruction."""
        if self.stored_code:
            pieces = split(self.stored_code)
            return [*map(CodeWord, accumulate(map(len, pieces), initial=0), pieces)]
        code = self.build.allocated.code if self.build.allocated else ()
        pairs = zip(instruction_offsets(code), encode_each(code, self.target), strict=False)
        return [
            CodeWord(at, piece) if isinstance(piece, bytes) else CodeWord(at, b"", piece.reason)
            for at, piece in pairs
        ]

    @cached_property
    def disassembly(self) -> list[Instruction | None]:
        """What each word's bytes say, which for illegal assembly may differ from its text."""
        if self.stored_code:
            return [*self.instructions]

        def decoded(data: bytes) -> list[Instruction]:
            return instructions_of(decode(data, target=self.target))

        if all(word.data for word in self.words):
            return [*decoded(b"".join(word.data for word in self.words))]
        return [decoded(word.data)[0] if word.data else None for word in self.words]


@dataclass
class Document:
    """`error` is a failure before any kernel was found; a kernel's own is in its build."""

    path: str
    settings: Settings
    data: bytes = b""  # as read, since a pipe cannot be read again
    kind: FileKind = FileKind.OPENCL
    sources: Mapping[str, str] = field(default_factory=dict)  # the file, then its includes
    units: dict[str, Unit] = field(default_factory=dict)
    warnings: str = ""
    error: Error | None = None
    target: Target = DEFAULT_TARGET  # of the settings or of the file, even if it has an error
    inputs: list[SourceFile] = field(default_factory=list)  # of SPIR-V, or of a linked program
    binary: bytes = b""  # what ocloc made of it

    @property
    def can_use_ocloc(self) -> bool:
        return self.kind in (FileKind.OPENCL, FileKind.SPIRV, FileKind.LINKED)

    @property
    def is_by_ocloc(self) -> bool:
        return self.kind.is_compiled and self.settings.compiler == OCLOC

    @property
    def is_compiled(self) -> bool:
        """Whether our compiler builds it, so that it has passes, reasons and named values."""
        return self.kind.is_compiled and not self.is_by_ocloc

    @property
    def stages(self) -> tuple[Stage, ...]:
        if self.is_by_ocloc or self.kind is FileKind.BINARY:
            source = (Stage.SOURCE,) if self.sources else ()
            return (*source, *FileKind.BINARY.stages)
        return self.kind.stages

    @property
    def description(self) -> str:
        return "ocloc's code" if self.is_by_ocloc else self.kind.description

    @property
    def source_kind(self) -> FileKind:
        """What the Source stage shows. Of Intel's code, that is what its lines point into."""
        return FileKind.OPENCL if self.is_by_ocloc or self.kind is FileKind.BINARY else self.kind

    def add_note(self, text: str) -> None:
        self.warnings = f"{self.warnings}\n{self.path}: note: {text}".lstrip("\n")

    def kind_of(self, file: str) -> FileKind:
        """The kind of the file itself, or the language of one of its `sources`."""
        if self.kind is not FileKind.LINKED:
            return self.kind if file == self.path else self.source_kind
        language = next((each.language for each in self.inputs if each.path == file), None)
        return next((kind for kind, own in LANGUAGES.items() if own is language), FileKind.OPENCL)

    def is_disassembled(self, file: str) -> bool:
        """Whether that one of its `sources` is not the file's own text."""
        contents = {each.path: each.content for each in self.inputs}
        is_bitcode = file == self.path and self.data.startswith(BITCODE_MAGIC)
        return is_bitcode or isinstance(contents.get(file), bytes)

    @property
    def folders(self) -> list[str]:
        """Those that a screen or a page leaves out of the names of its files."""
        return folders_of([self.path, *self.sources])

    @property
    def errors(self) -> list[Error]:
        found = [self.error, *(unit.build.error for unit in self.units.values())]
        return [error for error in found if error]

    def unit(self, name: str | None) -> Unit:
        """The kernel of that name; with no name, the only kernel."""
        if self.error:
            raise self.error
        if name in self.units:
            return self.units[name]
        # A SYCL kernel has the mangled name of a class, whose own name comes last.
        alike = [each for each in self.units if each.endswith(f"{len(name or '')}{name}")]
        if len(alike) == 1 and alike[0].startswith("_ZTS"):
            return self.units[alike[0]]
        if name is None and len(self.units) == 1:
            return next(iter(self.units.values()))
        cause = "choose a kernel with --kernel" if name is None else f"no kernel is named {name!r}"
        raise Error(f"{cause}; the file has {', '.join(self.units)}", Location(self.path))

    def select(self, name: str | None) -> list[Unit]:
        """The kernel of that name; with no name, all of them."""
        return [self.unit(name)] if name is not None or self.error else [*self.units.values()]


def zebin_of(units: Sequence[Unit]) -> bytes:
    """Bare code becomes a kernel without parameters."""
    executables = []
    for unit in units:
        for target in (unit.target, unit.executable.target):
            if not target.can_compile:
                reason = "gbetui only opens, checks and simulates its code"
                message = f"cannot build for {target.name}: {reason}"
                raise UnsupportedError(message, Location(unit.path))
        interface = unit.runnable.interface or KernelInterface(unit.name, unit.build.simd)
        executables.append(replace(unit.runnable, interface=interface))
    from backend.encode.zebin_writer import write_zebin  # the app starts without it

    return write_zebin(executables)
