"""The cursor's row, in any stage, as phrases with tokens."""

import re
from collections.abc import Iterator, Mapping, Sequence

from backend.base.errors import Finding
from backend.encode.fields import explain_bits
from backend.isa.targets import Target
from gbetui.document.dumps import hex_bytes
from gbetui.document.model import CodeWord, FileKind
from gbetui.document.registers import describe_placement
from gbetui.document.settings import Stage
from gbetui.model.explorer import Explorer, Focus
from gbetui.model.listings import bit_rows, colour_of, instruction_spans, uncompacted
from gbetui.model.reference import languages, syntax
from gbetui.model.reference.bit_fields import field_topic
from gbetui.model.reference.by_target import fitted
from gbetui.model.reference.index import finding_topic
from gbetui.model.reference.instructions import instruction_tokens
from gbetui.model.reference.topics import Phrase, Token, Topic
from gbetui.model.spans import Span, sliced, text_of, unindented, width_of
from gbetui.model.wait_arrows import Partner

_GLOSSARIES = {
    FileKind.OPENCL: languages.OPENCL,
    FileKind.LLVM: languages.LLVM,
    FileKind.SPIRV: languages.SPIRV,
    FileKind.GBE: languages.GBE,
}
_LANGUAGES = {Stage.LLVM: FileKind.LLVM, Stage.GBE: FileKind.GBE}
_MAX_COLUMNS = 400
_MOST_WAITS = 4


def phrases_at_cursor(explorer: Explorer) -> list[Phrase]:
    """The row itself, then the rules that it breaks, and in the Binary stage its bits."""
    stage = explorer.stage
    if stage not in explorer.listings:
        return []
    language = _LANGUAGES.get(stage)
    if stage is Stage.SOURCE:
        file, _ = explorer.listings[stage].lines[explorer.row] or ("", 0)
        language = explorer.document.kind_of(file)
    is_gen = language in (None, FileKind.ASSEMBLY)
    focus = explorer.focus(explorer.inspected_stage if is_gen else Stage.REGS)
    if language in _GLOSSARIES or focus is None:
        phrases = [_words(explorer, _GLOSSARIES.get(language) if language else None)]
    else:
        phrases = [_instruction(explorer, focus)]
    if focus and focus.findings:
        phrases.append(_findings(focus.findings))
    if focus and explorer.unit and stage is Stage.BINARY:
        phrases += _encoding(explorer.unit.words[focus.position], explorer.unit.words_target)
    return phrases


def _words(explorer: Explorer, words: Mapping[str, Topic] | None) -> Phrase:
    whole = explorer.listings[explorer.stage].spans(explorer.row)
    spans = sliced(unindented(whole), 0, _MAX_COLUMNS)
    text = text_of(spans)
    if words is None:
        return Phrase(spans, [Token(0, len(text), syntax.LABEL)] if text.endswith(":") else [])
    code = "".join(
        " " * len(span.text) if span.role in ("comment", "string") else span.text for span in spans
    )
    tokens = []
    for match in re.finditer(r"%[\w.]+|\w+", code):
        word = match[0]
        topic = words.get(word)
        if words is languages.GBE and word.startswith("%"):
            topic = languages.GBE_REGISTER.at(("Lives in", _registers_of(explorer, word)))
        elif words is languages.OPENCL and (vector := re.fullmatch(r"([a-z]+)(2|3|4|8|16)", word)):
            topic = _vector(words.get(vector[1]), word, vector[2])
        if topic:
            tokens.append(Token(*match.span(), topic))
    return Phrase(spans, tokens)


def _vector(element: Topic | None, name: str, count: str) -> Topic | None:
    if element is None or "Gen's :" not in element.text:
        return None
    text = f"A vector of {count} {element.name}s. The compiler splits it into that many values, "
    return element._replace(name=name, text=text + "since Gen's lanes are work-items.")


def _registers_of(explorer: Explorer, name: str) -> str:
    placements = explorer.unit.build.placements if explorer.unit else ()
    is_ours = explorer.stage is Stage.GBE  # a source file's registers may have been renamed
    own = (each for each in placements if is_ours and f"%{each.name}" == name)
    return ", ".join(describe_placement(each, explorer.target) for each in own)


def _instruction(explorer: Explorer, focus: Focus) -> Phrase:
    unit = explorer.unit
    instruction = focus.instruction
    assert unit
    message = unit.describe_send(instruction) or ""
    values = {} if explorer.stage is Stage.SELECT else explorer.value_names(focus)
    if explorer.stage is Stage.BINARY:
        instruction = unit.disassembly[focus.position] or instruction
    instruction = uncompacted(instruction)
    tokens = instruction_tokens(instruction, values, message, unit.target)
    spans = instruction_spans(instruction)
    if explorer.waits and explorer.stage is not Stage.SELECT:
        awaited = [*explorer.waits.awaited(focus.position)]
        tokens = [_with_waits(token, text_of(spans), awaited) for token in tokens]
    return Phrase(spans, tokens)


def _with_waits(token: Token, text: str, awaited: Sequence[Partner]) -> Token:
    """A part of an annotation also names the instructions that it waits for."""
    part = text[token.start : token.end]
    facts = [("It", each.text) for each in awaited if each.annotation == part]
    return token._replace(topic=token.topic.at(*facts[:_MOST_WAITS]))


def _findings(findings: Sequence[Finding]) -> Phrase:
    spans = [Span("!", "error bold reverse")]
    tokens = []
    for finding in findings:
        start = width_of(spans) + 1
        spans.append(Span(f" {finding.rule}", "error bold"))
        tokens.append(Token(start, start + len(finding.rule), finding_topic(finding)))
    return Phrase(spans, tokens)


def _encoding(word: CodeWord, target: Target) -> Iterator[Phrase]:
    """The highest bit of a line comes first. A field in pieces has a token for each."""
    if not word.data:
        return
    offset = f"{word.offset:04x} "
    data = hex_bytes(word).rstrip()
    size = fitted(syntax.ENCODING, target).at(("Here", f"{len(word.data)} bytes"))
    tokens = [
        Token(0, len(offset) - 1, syntax.OFFSET),
        Token(len(offset), len(offset + data), size),
    ]
    yield Phrase([Span(offset, "muted"), Span(data)], tokens)
    for bits, runs in bit_rows(word.data, explain_bits(word.data, target)):
        spans = [Span(f"{bits[0]:>4} ", "muted")]
        tokens = []
        for field, digits in runs:
            start = width_of(spans)
            colour = colour_of(field)
            spans.append(Span(digits, f"{colour} underline" if len(tokens) % 2 else colour))
            tokens.append(Token(start, start + len(digits), fitted(field_topic(field), target)))
        yield Phrase([*spans, Span(f" {bits[-1]}", "muted")], tokens)
