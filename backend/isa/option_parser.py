"""Reading what stands in an instruction's braces: options, and a scoreboard annotation."""

import re
from dataclasses import replace

from backend.isa.instruction import MAX_DISTANCE, MAX_TOKEN, Annotation, Option, Pipe, TokenUse
from backend.isa.printer import ALIGN16_OPTION
from backend.isa.scanner import Scanner

_DISTANCE = re.compile(r"([AFILM]?)@")
_TOKEN_USE = re.compile(r"\.(?:src|dst)\b")
_OPTIONS_WITHOUT_EFFECT = ("NoCompact", "Uncompacted")  # we compact only when told to
_OPTIONS = {name: name for name in (*Option, ALIGN16_OPTION, *_OPTIONS_WITHOUT_EFFECT)}


def parse_options(scanner: Scanner) -> tuple[set[str], Annotation | None]:
    """The options' names, and the scoreboard annotation among them."""
    names: set[str] = set()
    annotation = None
    if not scanner.accept("{") or scanner.accept("}"):
        return names, annotation
    while True:
        if scanner.peek(_DISTANCE):
            annotation = _with_distance(scanner, annotation or Annotation())
        elif scanner.text.startswith("$", scanner.position):
            annotation = _with_token(scanner, annotation or Annotation())
        else:
            names.add(scanner.one_of(_OPTIONS, "option"))
        if not scanner.accept(","):
            scanner.expect("}")
            return names, annotation


def _with_distance(scanner: Scanner, annotation: Annotation) -> Annotation:
    match = scanner.need(_DISTANCE, "a distance")
    distance = scanner.integer("a distance")
    if annotation.distance:
        message = "an instruction holds one distance; put the other on a sync.nop before it"
        raise scanner.error(message, match.start())
    if not 1 <= distance <= MAX_DISTANCE:
        raise scanner.error(f"a distance is 1 to {MAX_DISTANCE}", match.start())
    return replace(annotation, distance=distance, pipe=Pipe(match[1]) if match[1] else None)


def _with_token(scanner: Scanner, annotation: Annotation) -> Annotation:
    if annotation.token is not None:
        raise scanner.error("an instruction holds one token; put the other on a sync.nop")
    scanner.expect("$")
    token = scanner.bounded("a token", MAX_TOKEN)
    use = scanner.take(_TOKEN_USE)
    return replace(annotation, token=token, token_use=TokenUse(use[0] if use else ""))
