"""Which line of an edited text is which line of the text before."""

from collections.abc import Iterator, Sequence
from difflib import SequenceMatcher
from itertools import zip_longest

_MAX_MATCHED_PAIRS = 4_000_000  # matching is quadratic; past this, lines pair up in order

LinePair = tuple[int | None, int | None]  # from 1; None where that text lacks the line


def split_lines(text: str) -> list[str]:
    return text.removesuffix("\n").split("\n")


def paired_lines(old: Sequence[str], new: Sequence[str]) -> list[LinePair]:
    """Every line of both, in order. A changed line pairs with the one in its place."""
    pairs: list[LinePair] = []
    for olds, news in _blocks([x.strip() for x in old], [x.strip() for x in new]):
        pairs += zip_longest((n + 1 for n in olds), (n + 1 for n in news))
    return pairs


def _shared_length(old: list[str], new: list[str]) -> int:
    unequal = (n for n, (a, b) in enumerate(zip(old, new, strict=False)) if a != b)
    return next(unequal, min(len(old), len(new)))


def _blocks(old: list[str], new: list[str]) -> Iterator[tuple[range, range]]:
    start = _shared_length(old, new)
    shared_end = _shared_length(old[start:][::-1], new[start:][::-1])
    olds = range(start, len(old) - shared_end)
    news = range(start, len(new) - shared_end)
    yield range(start), range(start)
    if len(olds) * len(news) > _MAX_MATCHED_PAIRS:
        yield olds, news
    else:
        matcher = SequenceMatcher(None, old[start : olds.stop], new[start : news.stop])
        for _, old_start, old_end, new_start, new_end in matcher.get_opcodes():
            yield from _around_likest(old, new, olds[old_start:old_end], news[new_start:new_end])
    yield range(olds.stop, len(old)), range(news.stop, len(new))


def _around_likest(
    old: list[str], new: list[str], olds: range, news: range
) -> Iterator[tuple[range, range]]:
    """Where a few lines became more or fewer, the two that are most alike belong together."""
    if len(olds) == len(news) or not 0 < len(olds) * len(news) <= 100:
        yield olds, news
        return
    a, b = max(
        ((a, b) for a in olds for b in news),
        key=lambda pair: SequenceMatcher(None, old[pair[0]][:200], new[pair[1]][:200]).ratio(),
    )
    yield from _around_likest(old, new, range(olds.start, a), range(news.start, b))
    yield range(a, a + 1), range(b, b + 1)
    yield from _around_likest(old, new, range(a + 1, olds.stop), range(b + 1, news.stop))


def line_after(line: int, old: str, new: str) -> int:
    """Where a line went. For one that was deleted, the line above it."""
    latest = 1
    for before, after in paired_lines(split_lines(old), split_lines(new)):
        latest = after or latest
        if before == line:
            break
    return latest
