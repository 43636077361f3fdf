"""What the reference says about one thing, and where in a row that thing stands."""

from collections.abc import Sequence
from typing import NamedTuple

from gbetui.model.spans import Spans

Fact = tuple[str, str]  # a label, and its text


class Topic(NamedTuple):
    name: str
    kind: str
    text: str
    facts: Sequence[Fact] = ()
    here: Sequence[Fact] = ()  # about the row in hand

    def at(self, *facts: Fact) -> "Topic":
        return self._replace(here=[*self.here, *(fact for fact in facts if fact[1])])


class Token(NamedTuple):
    start: int
    end: int
    topic: Topic


class Phrase(NamedTuple):
    """A line of text, with the tokens in it that have a topic."""

    spans: Spans
    tokens: Sequence[Token]


def sentence(text: str) -> str:
    """Formulas and operands' names keep their case."""
    is_code = text.startswith(("dst", "src"))
    return (text if is_code else text[:1].upper() + text[1:]).removesuffix(".") + "."


def glossary(kind: str, texts: dict[str, str]) -> dict[str, Topic]:
    """A key is one or more words that share an explanation."""
    return {
        word: Topic(word, kind, text) for words, text in texts.items() for word in words.split()
    }
