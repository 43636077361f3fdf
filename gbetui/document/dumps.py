"""Each stage as plain text."""

from collections.abc import Iterable, Iterator

from backend.base.errors import Error, Location
from backend.base.provenance import Line
from backend.isa.executable import Executable
from backend.isa.instruction import Label
from backend.isa.printer import format_instruction
from gbetui.document.model import CodeWord, Document, Unit
from gbetui.document.registers import describe_placement
from gbetui.document.settings import DUMP_STAGES, Stage

HEX_COLUMNS = 35


def stage_lines(document: Document, unit: Unit, stage: str) -> list[Line]:
    """Raises the error that stopped the compiler if it never reached `stage`."""
    if stage not in DUMP_STAGES:
        raise Error(f"unknown stage {stage!r}; the stages are {', '.join(DUMP_STAGES)}")
    if stage != "asm" and Stage[stage.upper()] not in document.stages:
        message = f"{document.description} has no {stage} stage"
        raise Error(message, Location(document.path))
    build = unit.build
    lines: Iterable[Line]
    match stage:
        case "source":
            lines = _plain(
                document.sources.get(document.path) or next(iter(document.sources.values()))
            )
        case "llvm" if build.llvm:
            lines = build.llvm
        case "gbe" if build.gbe:
            lines = build.gbe
        case "select" if build.selected:
            lines = _gen_lines(unit, build.selected, None)
        case "regs":
            lines = [*_gen_lines(unit, unit.executable, unit.words), *_placement_lines(unit)]
        case "asm":
            from backend.isa.listing import format_listing  # it brings the assembler

            lines = _plain(format_listing(unit.executable))
        case "binary" if not build.error:
            lines = _binary_lines(unit)
        case _:
            raise build.error or Error(f"the kernel has no {stage} stage", Location(unit.path))
    return [*lines]


def stage_text(document: Document, unit: Unit, stage: str) -> str:
    return "".join(f"{line.text}\n" for line in stage_lines(document, unit, stage))


def hex_bytes(word: CodeWord) -> str:
    """In memory order, four to a group."""
    return word.data.hex(" ", -4).ljust(HEX_COLUMNS)


def _plain(text: str) -> list[Line]:
    return [Line(line) for line in text.removesuffix("\n").split("\n")]


def _gen_lines(unit: Unit, executable: Executable, words: list[CodeWord] | None) -> Iterator[Line]:
    offsets = iter(words or ())
    for item in executable.code:
        if isinstance(item, Label):
            yield Line(f"{item.name}:")
            continue
        prefix = f"{next(offsets).offset:04x}  " if words else "    "
        text = prefix + format_instruction(item)
        meaning = unit.describe_send(item)
        yield Line(f"{text}  // {meaning}" if meaning else text, item.origin)


def _placement_lines(unit: Unit) -> Iterator[Line]:
    for note in unit.build.notes:
        yield Line(f"// {note}")
    for place in sorted(unit.build.placements, key=lambda each: (each.address, each.first)):
        live = "-".join(f"{unit.words[end].offset:04x}" for end in (place.first, place.last))
        yield Line(f"// {describe_placement(place, unit.target):<18} %{place.name:<16} live {live}")


def _binary_lines(unit: Unit) -> Iterator[Line]:
    for word, given, decoded in zip(unit.words, unit.instructions, unit.disassembly, strict=True):
        text = format_instruction(decoded) if decoded else f"// no encoding: {word.problem}"
        yield Line(f"{word.offset:04x}  {hex_bytes(word)}  {text}", given.origin)
