"""Styled text without markup: whatever a user wrote stays text."""

import textwrap
from collections.abc import Iterable, Sequence
from typing import NamedTuple, Protocol


class Span(NamedTuple):
    """`role` is words that the palette knows. A click on the span runs `action`."""

    text: str
    role: str = ""
    action: str = ""


Spans = list[Span]


class Page(Protocol):
    """Lines that may be made on demand."""

    def __len__(self) -> int: ...
    def __getitem__(self, index: int, /) -> Spans: ...


def fill(colour: str, percent: int) -> str:
    """The role that mixes a colour into the background."""
    return f"on:{colour}:{percent}"


def fills_of(role: str) -> str:
    """Only what the role puts behind the text, for the blanks around it."""
    return " ".join(word for word in role.split() if word.startswith("on:"))


def ink(colour: str, percent: int) -> str:
    """The role that writes in a colour which is mixed into the background."""
    return f"in:{colour}:{percent}"


def text_of(spans: Iterable[Span]) -> str:
    return "".join(span.text for span in spans)


def width_of(spans: Iterable[Span]) -> int:
    return sum(len(span.text) for span in spans)


def marked(spans: Iterable[Span], start: int, end: int, role: str) -> Spans:
    """The spans, with `role` added to the characters from `start` up to `end`."""
    result = []
    at = 0
    for span in spans:
        low = max(start - at, 0)
        high = max(end - at, 0)
        before = span.text[:low]
        inside = span.text[low:high]
        after = span.text[high:]
        pieces = ((before, span.role), (inside, f"{span.role} {role}"), (after, span.role))
        result += [Span(text, roles, span.action) for text, roles in pieces if text]
        at += len(span.text)
    return result


def sliced(spans: Iterable[Span], start: int, end: int) -> Spans:
    result = []
    at = 0
    for span in spans:
        if text := span.text[max(start - at, 0) : max(end - at, 0)]:
            result.append(span._replace(text=text))
        at += len(span.text)
    return result


def paragraph(
    text: str, width: int, role: str = "", lead: Sequence[Span] = (), hanging: bool = False
) -> list[Spans]:
    """Wrapped text after `lead`. Later lines are indented, if `hanging` by all of its width."""
    taken = " " * width_of(lead)
    lines = textwrap.wrap(
        text,
        max(width, len(taken) + 8),
        initial_indent=taken,
        subsequent_indent=taken if hanging else taken[:2],
        break_on_hyphens=False,
    )
    first, *rest = lines or [taken]
    return [[*lead, Span(first[len(taken) :], role)], *([Span(line, role)] for line in rest)]


def shortened(text: str, width: int) -> str:
    return text if len(text) <= width else text[: max(width - 1, 0)] + "…"


def cut(spans: Spans, width: int) -> Spans:
    fits = width_of(spans) <= width
    return spans if fits else [*sliced(spans, 0, width - 1), Span("…", "muted")]


def paragraphs(text: str, width: int, role: str = "") -> list[Spans]:
    return [
        line for each in text.splitlines() for line in paragraph(each.expandtabs(), width, role)
    ]


def spread(left: Spans, right: Spans, width: int) -> Spans:
    """Aligns `right` with the right edge, or drops it if it does not fit."""
    gap = width - width_of(left) - width_of(right)
    return [*left, Span(" " * gap), *right] if gap > 1 else left


def padded(spans: Spans, width: int) -> Spans:
    return [*spans, Span(" " * (width - width_of(spans)))]


def unindented(spans: Spans) -> Spans:
    text = text_of(spans)
    return sliced(spans, len(text) - len(text.lstrip()), len(text))


def clickable(spans: Iterable[Span], action: str) -> Spans:
    return [span._replace(action=action) for span in spans]
