"""Parsing one LLVM instruction, from its opcode on."""

from backend.frontend.llvm.syntax import Operand, Statement
from backend.frontend.llvm.tokens import CASTS, Tokens, plain_name
from backend.frontend.llvm.types import VOID, Opaque

INTEGER_OPERATIONS = frozenset(
    ["add", "sub", "mul", "udiv", "sdiv", "urem", "srem", "shl", "lshr", "ashr", "and", "or", "xor"]
)
FLOAT_OPERATIONS = frozenset(["fadd", "fsub", "fmul", "fdiv", "frem"])
_ONE_TYPE_FOR_BOTH = INTEGER_OPERATIONS | FLOAT_OPERATIONS | {"icmp", "fcmp"}
_OPERAND_LISTS = frozenset(
    [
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
    ]
)


def parse_statement(tokens: Tokens) -> Statement:
    """An unknown opcode gives a statement with no operands, for the translator to refuse."""
    opcode = tokens.take()
    if opcode in ("tail", "musttail", "notail"):
        opcode = tokens.take()
    statement = Statement(opcode, tokens.keywords())
    if opcode in _ONE_TYPE_FOR_BOTH:
        first = tokens.operand()
        _ = tokens.take()
        statement.operands = [first, tokens.value(first.type)]
    elif opcode in CASTS:
        statement.operands = [tokens.operand()]
        _ = tokens.take()
        statement.type = tokens.type()
    elif opcode in _OPERAND_LISTS:
        _operand_list(tokens, statement)
    elif opcode in ("load", "getelementptr", "alloca"):
        statement.type = tokens.type()
        _ = tokens.accept(",")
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
    _ = tokens.take()

    def argument() -> Operand:
        type = tokens.type()
        statement.alignments.append(tokens.attributes(type).alignment)
        if type == Opaque(name="metadata"):
            tokens.take()
            return Operand(type, 0)
        return tokens.value(type)

    statement.operands = tokens.list_until(")", argument)
