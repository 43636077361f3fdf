"""Small helpers for text that people read."""

from collections.abc import Iterable

_CONTROL_PICTURES = 0x2400
_ESCAPED_BYTES = 0xDC00
_UNSAFE = (
    *range(0x7F, 0xA0),  # DEL and the C1 controls
    *range(0x2028, 0x202F),  # separators, and marks that reorder text
    *range(0x2066, 0x206A),
    *range(0xD800, 0xE000),  # surrogates
)
_IN_A_LINE = {code: _CONTROL_PICTURES + code for code in range(0x20)}
_IN_A_LINE |= dict.fromkeys(_UNSAFE, ord("\N{REPLACEMENT CHARACTER}"))
# A byte that is not UTF-8 is held as a surrogate, and shown as its Latin-1 character.
_IN_A_LINE |= {_ESCAPED_BYTES + byte: byte for byte in range(0xA0, 0x100)}
_IN_A_PAGE = {code: shown for code, shown in _IN_A_LINE.items() if chr(code) not in "\n\t"}


def printable(text: str) -> str:
    """The text with a visible stand-in for whatever a terminal would act on."""
    return text.translate(_IN_A_PAGE)


def printable_line(text: str) -> str:
    """Like `printable`, and line ends and tabs get stand-ins too."""
    return text.translate(_IN_A_LINE)


def spans_of(numbers: Iterable[int]) -> list[range]:
    """The runs of consecutive numbers."""
    runs: list[range] = []
    for number in sorted(set(numbers)):
        if runs and runs[-1].stop == number:
            runs[-1] = range(runs[-1].start, number + 1)
        else:
            runs.append(range(number, number + 1))
    return runs


def describe_span(numbers: range, prefix: str = "") -> str:
    """Such as "r4" or "r4-r7"."""
    first = f"{prefix}{numbers[0]}"
    last = f"{prefix}{numbers[-1]}"
    return first if first == last else f"{first}-{last}"


def describe_numbers(numbers: Iterable[int], separator: str = ",") -> str:
    """Such as "0-3,8"."""
    return separator.join(map(describe_span, spans_of(numbers)))
