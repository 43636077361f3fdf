"""Syntax highlighting, a line at a time."""

import re
from collections.abc import Iterator
from functools import cache
from typing import Any, ClassVar

from pygments.lexer import Lexer, RegexLexer, words
from pygments.lexers.c_cpp import CLexer
from pygments.token import Comment, Keyword, Name, Number, Operator, Punctuation, String, Text

from backend.abi.signature import SCALAR_TYPES
from backend.isa.opcodes import Opcode
from backend.isa.operands import RegisterFile
from gbetui.document.model import FileKind
from gbetui.model.spans import Span, Spans

_MAX_LEXED_COLUMNS = 400  # lexers can take very long over a very long line
_NUMBER = r"-?(0x[0-9a-fA-F]+(\.[0-9a-fA-F]*)?(p[-+]?\d+)?|\d+(\.\d*)?(e[-+]?\d+)?)\b"


class OpenClLexer(CLexer):
    name = "OpenCL C"

    _QUALIFIER = re.compile(r"(__)?(kernel|global|local|constant|private|attribute__)")
    _TYPE = re.compile(rf"({'|'.join(SCALAR_TYPES)})(2|3|4|8|16)?|size_t|bool")
    _BUILTIN = re.compile(r"get_\w+|barrier|CLK_\w+")

    def get_tokens_unprocessed(self, text: str, stack: Any = ("root",)) -> Iterator[Any]:
        for index, token, word in super().get_tokens_unprocessed(text, stack):  # type: ignore[no-untyped-call]
            if token in Name and self._QUALIFIER.fullmatch(word):
                token = Keyword
            elif token in Name and self._TYPE.fullmatch(word):
                token = Keyword.Type
            elif token in Name and self._BUILTIN.fullmatch(word):
                token = Name.Builtin
            yield index, token, word


class LlvmLexer(RegexLexer):
    """Pygments' own lists every keyword, and the first screen would wait for that to compile."""

    name = "LLVM IR"
    tokens: ClassVar[dict[str, Any]] = {
        "root": [
            (r"\s+", Text),
            (r";.*", Comment),
            (r'([-$\w.]+|"[^"]*"):', Name.Label),
            (r'[%@!#]([-$\w.]+|"[^"]*")', Name.Variable),
            (r'c?"[^"]*"', String),
            (r"(i\d+|ptr|half|float|double|void|label|metadata)\b", Keyword.Type),
            (rf"0xH\w+|{_NUMBER}", Number),
            (r"\w+", Keyword),
            (r".", Punctuation),
        ]
    }


class SpirvLexer(RegexLexer):
    name = "SPIR-V"
    tokens: ClassVar[dict[str, Any]] = {
        "root": [
            (r";.*", Comment),
            (r"%\w+(?= = Op(Label|Function)\b)", Name.Label),
            (r"%\w+", Name.Variable),
            (r'"(\\.|[^"\\])*"?', String),
            (r"Op[A-Z]\w+", Keyword),
            (_NUMBER, Number),
            (r"\w+", Keyword.Type),
            (r"\s+", Text),
            (r".", Punctuation),
        ]
    }


class GbeLexer(RegexLexer):
    name = "GBE IR"
    tokens: ClassVar[dict[str, Any]] = {
        "root": [
            (r"(//|;|##).*", Comment),
            (r"%[\w.]+", Name.Variable),
            (r"(label)?\$[\w.]+", Name.Label),
            (r"\b[A-Z][A-Z0-9_]+|\.decl\w*", Keyword),
            (r"\.[a-z]\w*", Keyword.Type),
            (_NUMBER, Number),
            (r"\w+|\s+", Text),
            (r".", Punctuation),
        ]
    }


class GenLexer(RegexLexer):
    name = "Gen assembly"
    tokens: ClassVar[dict[str, Any]] = {
        "root": [
            (r"//.*|/\*.*?(\*/|$)", Comment),
            (r"^\s*[\w.$]+:(?=\s|$)", Name.Label),
            (words([each.mnemonic for each in Opcode], suffix=r"\b(\.\w+|\.\(\S+\))?"), Keyword),
            (r"%[\w.]+", Name.Variable),
            (words([*map(str, RegisterFile)], suffix=r"\d*(\.\w+)?\b"), Name.Variable),
            (r"<[\d;,]*>|\(\d+(\|M\d+)?\)|\{[^}]*\}", Punctuation),
            (r":\w+", Keyword.Type),
            (r"\$\d+", Number),
            (r"(?<=\()(W|sat|abs|eq|ne|[gl][te]|ov|un|eo)\b", Operator.Word),
            (_NUMBER, Number),
            (r"\w+", Name.Label),
            (r"\s+|.", Text),
        ]
    }


OPENCL = OpenClLexer()  # type: ignore[no-untyped-call]
LLVM = LlvmLexer()
GBE = GbeLexer()
GEN = GenLexer()
BY_KIND = {
    FileKind.SPIRV: SpirvLexer(),
    FileKind.OPENCL: OPENCL,
    FileKind.LLVM: LLVM,
    FileKind.GBE: GBE,
    FileKind.ASSEMBLY: GEN,
}

_ROLES: dict[Any, str] = {  # the first that fits
    Comment.Preproc: "keyword",
    Comment.PreprocFile: "string",
    Comment: "comment",
    Keyword.Type: "type",
    Keyword: "keyword",
    Name.Variable: "register",
    Name.Builtin: "register",
    Name.Function: "label",
    Name.Label: "label",
    Operator.Word: "label",
    Number: "number",
    String: "string",
    Punctuation: "muted",
}


@cache
def _role_of(token: Any) -> str:
    return next((role for kind, role in _ROLES.items() if token in kind), "")


def highlight(lexer: Lexer, line: str, starts_in_comment: bool = False) -> Spans:
    opening = "/* " if starts_in_comment else ""
    lexed = opening + line[:_MAX_LEXED_COLUMNS]
    rest = line[_MAX_LEXED_COLUMNS:]
    spans = []
    start = len(opening)
    position = 0
    role = ""
    for _, token, word in lexer.get_tokens_unprocessed(lexed + "\n"):
        # Drawing costs by the span, and a space looks the same in every role.
        if (own := _role_of(token)) != role and not word.isspace():
            spans.append(Span(lexed[start:position], role))
            start = max(position, start)
            role = own
        position += len(word)
    return [span for span in (*spans, Span(lexed[start:], role), Span(rest)) if span.text]


_COMMENT_OR_STRING = re.compile(r'/\*.*?(?:\*/|\Z)|//[^\n]*|"(?:\\.|[^"\\\n])*"', re.DOTALL)


def lines_inside_comments(text: str) -> set[int]:
    """The lines, counted from 1, that start inside a block comment."""
    inside: set[int] = set()
    line = 1
    scanned = 0
    for match in _COMMENT_OR_STRING.finditer(text):
        if match[0].startswith("/*") and "\n" in match[0]:
            line += text.count("\n", scanned, match.start())
            scanned = match.start()
            inside.update(range(line + 1, line + 1 + match[0].count("\n")))
    return inside
