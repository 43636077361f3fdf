"""Parsing a line of LLVM's text: its tokens, its types and values, and its instruction."""

import re
import struct
from collections.abc import Callable
from typing import TypeVar

from backend.base.errors import UnsupportedError
from backend.frontend.llvm import types
from backend.frontend.llvm.syntax import Argument, Operand, Statement
from backend.frontend.llvm.types import VOID, Opaque, Type

Item = TypeVar("Item")

_TOKEN = re.compile(r'[c%@!]?"[^"]*"|[-+%@!#$\w.]+|\S')
_INTEGER_TYPE = re.compile(r"i\d+")
_ESCAPE = re.compile(rb"\\(\\|[0-9A-Fa-f]{2})")

_FLOATS = {"half": types.Float(16), "float": types.Float(32), "double": types.Float(64)}
_OTHER_TYPES = {"bfloat", "fp128", "x86_fp80", "ppc_fp128", "token", "label", "metadata"}
_TYPE_WORDS = {*_FLOATS, *_OTHER_TYPES, "void", "ptr", "target", "<", "[", "{"}
_ZEROS = {"false", "null", "undef", "poison", "zeroinitializer", "none"}
CASTS = {
    "trunc",
    "zext",
    "sext",
    "fptrunc",
    "fpext",
    "fptoui",
    "fptosi",
    "uitofp",
    "sitofp",
    "ptrtoint",
    "ptrtoaddr",
    "inttoptr",
    "bitcast",
    "addrspacecast",
}
_POINTER_CASTS = {"addrspacecast", "inttoptr", "ptrtoint"}
_EXPRESSIONS = CASTS | {"getelementptr", "add", "sub", "xor"}
_VALUE_WORDS = {*_ZEROS, *_EXPRESSIONS, "true", "splat", "blockaddress", "<", "[", "{"}
_ENDS = {"", ",", ")"}

INTEGER_OPERATIONS = frozenset(
    ["add", "sub", "mul", "udiv", "sdiv", "urem", "srem", "shl", "lshr", "ashr", "and", "or", "xor"]
)
FLOAT_OPERATIONS = frozenset(["fadd", "fsub", "fmul", "fdiv", "frem"])
_ONE_TYPE_FOR_BOTH = INTEGER_OPERATIONS | FLOAT_OPERATIONS | {"icmp", "fcmp"}
_OPERAND_LISTS = {
    "fneg",
    "freeze",
    "select",
    "extractelement",
    "insertelement",
    "shufflevector",
    "extractvalue",
    "insertvalue",
    "store",
    "atomicrmw",
    "cmpxchg",
    "br",
}


def unescape(quoted: str) -> bytes:
    """The bytes between the quotes."""
    content = quoted[quoted.index('"') + 1 : -1].encode()
    return _ESCAPE.sub(lambda m: b"\\" if m[1] == b"\\" else bytes.fromhex(m[1].decode()), content)


def plain_name(name: str) -> str:
    """Without its sigil or quotes."""
    return unescape(name).decode(errors="replace") if name.endswith('"') else name[1:]


class Tokens:
    def __init__(self, line: str, named_type: Callable[[str], Type]) -> None:
        self._reversed: list[str] = ["", *_TOKEN.findall(line)[::-1]]
        self._named_type = named_type

    @property
    def next(self) -> str:
        """Empty at the end of the line."""
        return self._reversed[-1]

    def take(self) -> str:
        if not self.next:
            raise UnsupportedError("this form of LLVM IR is not supported")
        return self._reversed.pop()

    def accept(self, token: str) -> bool:
        return self.next == token and bool(self.take())

    def skip_group(self) -> list[str]:
        """Skip what is in parentheses, if any come next, and return it."""
        group: list[str] = []
        depth = 0
        while depth or (self.next == "(" and not group):
            group.append(self.take())
            depth += (group[-1] == "(") - (group[-1] == ")")
        return group[1:-1]

    def keywords(self) -> list[str]:
        """The flags and attributes before the next type."""
        words = []
        while self.next and not self._at_type():
            words.append(self.take())
            self.skip_group()
        return words

    def _at_type(self) -> bool:
        token = self.next
        return token in _TYPE_WORDS or token[0] == "%" or bool(_INTEGER_TYPE.fullmatch(token))

    def type(self) -> Type:
        token = self.take()
        if token[0] == "i":
            return types.Integer(int(token[1:]))
        if token in _FLOATS:
            return _FLOATS[token]
        if token == "ptr":
            return types.Pointer(space=self.address_space())
        if token[0] == "%":
            return self._named_type(token)
        if token == "{" or (token == "<" and self.accept("{")):
            fields = tuple(self.list_until("}", self.type))
            return types.Struct(fields, packed=token == "<" and self.accept(">"))
        if token in "<[":
            count = self.take()
            self.take()
            element = self.type()
            self.take()
            if token == "<":
                return types.Vector(int(count), types.element_of(element))
            return types.Array(int(count), element)
        if token == "target":
            name, *details = (each for each in self.skip_group() if each != ",")
            return types.Opaque(name=plain_name(name), details=tuple(details))
        return types.VOID if token == "void" else types.Opaque(name=token)

    def address_space(self) -> int:
        return int(self.skip_group()[0]) if self.accept("addrspace") else 0

    def list_until(self, end: str, read: Callable[[], Item]) -> list[Item]:
        items = []
        while not self.accept(end):
            items.append(read())
            self.accept(",")
        return items

    def operand(self) -> Operand:
        return self.value(self.type())

    def attributes(self, type: Type) -> Argument:
        """What stands between an argument's type and its value."""
        alignment = 1
        by_value = None
        while self.next not in _ENDS and not self._at_value():
            word = self.take()
            if word == "align":
                alignment = int(self.take())
            elif word == "byval":
                self.take()
                by_value = self.type()
                self.take()
            self.skip_group()
        return Argument("", type, alignment, by_value)

    def _at_value(self) -> bool:
        token = self.next
        return token in _VALUE_WORDS or token[0] in "%@!-0123456789" or token[-1] == '"'

    def value(self, type: Type) -> Operand:
        token = self.take()
        if token[0] in "%@":
            return Operand(type, token)
        if token in _ZEROS or token == "true":
            return Operand(type, int(token == "true"))
        if token[0] in "-0123456789" and isinstance(type, types.Scalar):
            if isinstance(type, types.Float):
                return Operand(type, _float_bits(token, type.bits))
            if isinstance(type, types.Integer):
                return Operand(type, int(token) % (1 << type.bits))
        if token.startswith('c"'):
            return Operand(type, unescape(token))
        if token == "splat":
            self.take()
            element = self.operand()
            self.take()
            return Operand(type, (element,) * types.count_of(type))
        if token == "<" and self.accept("{"):
            fields = self.list_until("}", self.operand)
            self.take()
            return Operand(type, tuple(fields))
        if token in "<[{":
            end = {"<": ">", "[": "]", "{": "}"}[token]
            return Operand(type, tuple(self.list_until(end, self.operand)))
        if token in _EXPRESSIONS:
            return Operand(type, _folded(self._expression(token)))
        raise UnsupportedError(f"the LLVM value {token!r} is not supported")

    def _expression(self, opcode: str) -> Statement:
        statement = Statement(opcode, [])
        while self.take() != "(":
            pass
        if opcode in CASTS:
            statement.operands = [self.operand()]
            self.take()
            statement.type = self.type()
            self.take()
            return statement
        if opcode == "getelementptr":
            statement.type = self.type()
            self.take()
        statement.operands = self.list_until(")", self.operand)
        return statement

    def alignment(self) -> int:
        """Skip to `align N`, and return N; 1 if there is none."""
        while self.next:
            if self.take() == "align":
                return int(self.take())
        return 1


def _folded(expression: Statement) -> Statement | int:
    """From 2.0 on, clang writes each null pointer as a cast of the generic one."""
    value = expression.operands[0].value
    if expression.opcode in _POINTER_CASTS and isinstance(value, int):
        return value % (1 << 8 * expression.type.size)
    return expression


def _float_bits(token: str, bits: int) -> int:
    """LLVM prints a half's own bits, and every other float as a double."""
    if token.startswith("0xH"):
        return int(token[3:], 16)
    data = int(token, 16).to_bytes(8) if token.startswith("0x") else struct.pack(">d", float(token))
    double = int.from_bytes(data)
    if bits == 64:
        return double
    if double >> 52 & 0x7FF == 0x7FF:  # by hand, as converting a NaN may change its payload
        return double >> 63 << 31 | 0xFF << 23 | double >> 29 & (1 << 23) - 1
    return int.from_bytes(struct.pack(">f", *struct.unpack(">d", data)))


def parse_statement(tokens: Tokens) -> Statement:
    """An unknown opcode gives a statement with no operands, for the translator to refuse."""
    opcode = tokens.take()
    if opcode in ("tail", "musttail", "notail"):
        opcode = tokens.take()
    statement = Statement(opcode, tokens.keywords())
    if opcode in _ONE_TYPE_FOR_BOTH:
        first = tokens.operand()
        tokens.take()
        statement.operands = [first, tokens.value(first.type)]
    elif opcode in CASTS:
        statement.operands = [tokens.operand()]
        tokens.take()
        statement.type = tokens.type()
    elif opcode in _OPERAND_LISTS:
        _operand_list(tokens, statement)
    elif opcode in ("load", "getelementptr", "alloca"):
        statement.type = tokens.type()
        tokens.accept(",")
        _operand_list(tokens, statement)
    elif opcode == "phi":
        _phi(tokens, statement)
    elif opcode == "switch":
        _switch(tokens, statement)
    elif opcode == "call":
        _call(tokens, statement)
    elif opcode == "ret" and (type := tokens.type()) != VOID:
        statement.operands = [tokens.value(type)]
    return statement


def _operand_list(tokens: Tokens, statement: Statement) -> None:
    while tokens.next not in ("", "align"):
        if tokens.accept("label"):
            statement.labels.append(tokens.take())
        elif tokens.next.isdigit():
            statement.indexes.append(int(tokens.take()))
        else:
            statement.operands.append(tokens.operand())
        if not tokens.accept(","):
            break
    statement.alignments = [tokens.alignment()]


def _phi(tokens: Tokens, statement: Statement) -> None:
    statement.type = tokens.type()
    while tokens.accept("["):
        statement.operands.append(tokens.value(statement.type))
        _, label, _ = (tokens.take() for _ in range(3))
        statement.labels.append(label)
        tokens.accept(",")


def _switch(tokens: Tokens, statement: Statement) -> None:
    """The selector goes with the default label, and each case value with its own."""
    while not tokens.accept("]"):
        statement.operands.append(tokens.operand())
        _, _, label = (tokens.take() for _ in range(3))
        statement.labels.append(label)
        tokens.accept("[")


def _call(tokens: Tokens, statement: Statement) -> None:
    statement.type = tokens.type()
    tokens.skip_group()  # the parameters of a variadic function
    if not tokens.next.startswith("@"):
        return
    statement.callee = plain_name(tokens.take())
    tokens.take()

    def argument() -> Operand:
        type = tokens.type()
        statement.alignments.append(tokens.attributes(type).alignment)
        if type == Opaque(name="metadata"):
            tokens.take()
            return Operand(type, 0)
        return tokens.value(type)

    statement.operands = tokens.list_until(")", argument)
