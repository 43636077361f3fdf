"""Fits a topic to a target: what the target lacks says so, and other texts give its own facts."""

from collections.abc import Callable, Mapping

from backend.isa.instruction import Option
from backend.isa.opcodes import MathFunction, Opcode, SyncFunction
from backend.isa.targets import TARGETS, Target
from backend.isa.types import Type
from gbetui.model.reference import messages, syntax, xe_syntax
from gbetui.model.reference.bit_fields import FIELDS
from gbetui.model.reference.topics import Topic

Test = Callable[[Target], object]
_Key = tuple[str, str]  # a topic's name and kind


def _key(topic: Topic) -> _Key:
    return topic.name, topic.kind


def _is_xe(target: Target) -> bool:
    return target.has_scoreboard


def _is_before_xe(target: Target) -> bool:
    return not target.has_scoreboard


def _among(field: str, member: object) -> Test:
    return lambda target: member in getattr(target, field)


def _options(test: Test, *names: str) -> dict[_Key, Test]:
    return {_key(syntax.OPTIONS[name]): test for name in names}


def _fields(test: Test, *names: str) -> dict[_Key, Test]:
    return {_key(FIELDS[name]): test for name in names}


# Which targets have it.
_TESTS: Mapping[_Key, Test] = {
    **{(each.mnemonic, "Gen opcode"): _among("opcodes", each) for each in Opcode},
    **{
        (f"math.{each.mnemonic}", "math function"): _among("math_functions", each)
        for each in MathFunction
    },
    **{(f":{each.suffix}", "type"): _among("types", each) for each in Type},
    **{_key(topic): _is_xe for topic in xe_syntax.PARTS},
    **{
        (f"sync.{each.mnemonic}", "sync function"): _among("sync_functions", each)
        for each in SyncFunction
    },
    _key(xe_syntax.SRC1_LENGTH): lambda target: target.has_src1_length,
    _key(xe_syntax.TRUTH_TABLE): _among("opcodes", Opcode.BFN),
    _key(xe_syntax.MATRIX_SHAPE): _among("opcodes", Opcode.DPAS),
    _key(xe_syntax.PROLOGUE): lambda target: target.loads_own_payload,
    _key(messages.LOAD_STORE_CACHE): lambda target: any(k.is_lsc for k in target.messages.kinds),
    _key(messages.BINDLESS): lambda target: target.has_src1_length,
    _key(syntax.TERNARY_REGION): lambda target: not target.has_align1_ternary,
    _key(syntax.ALIGN1_TERNARY_REGION): lambda target: target.has_align1_ternary,
    _key(syntax.CHANNEL_SELECT): lambda target: target.has_align16,
    _key(syntax.MACRO_REGISTER): _among("opcodes", Opcode.MADM),
    **_options(lambda target: target.has_align16, "Align16"),
    **_options(lambda target: target.has_accumulator_write, Option.ACCUMULATOR_WRITE),
    **_options(lambda target: target.has_src1_length, Option.BINDLESS_OFFSET),
    **_options(
        _is_before_xe, Option.NO_DEPENDENCY_CHECK, Option.NO_DEPENDENCY_CLEAR, Option.SWITCH
    ),
    **_fields(lambda target: target.has_align16, "write mask", "swizzle", "replicate"),
    **_fields(_is_before_xe, "13-bit immediate", "thread control", "access mode"),
    **_fields(_is_xe, "12-bit immediate", "scoreboard", "sync function"),
}

_PREDICATE = (
    "The instruction acts only in the lanes whose bit of the flag is set; with ~, in those whose "
    "bit is clear. For sel the bit chooses the source, and for a branch the way. The suffix .any "
    "or .all gives all lanes one answer."
)
_ONE_PIPE = (
    "Waits until the nth last instruction of the in-order pipe, and all before it, have finished. "
    "Sends and math run outside it, and sync and nop do not count."
)
_IMMEDIATE = (
    "A constant held in the instruction's own bits. Of two sources only the second can be one. "
    "Of three, src0 or src2 can be one of 16 bits."
)
_ACCUMULATOR = (
    "An accumulator. mac, mach and Xe2's macl read acc0 without naming it, and addc and subb "
    "leave their carry there. There are {target.accumulator_count}. They hold values like any "
    "register, so Intel's compiler keeps temporaries in them."
)
_EXTENDED = (
    "What the message needs besides its main descriptor, such as the length of src1, a surface "
    "or an offset. The unit is not in it: that follows the dot of the mnemonic."
)
_BARRIER = "Tells the gateway that this thread has reached the barrier. A sync.bar follows."
_SOURCE_INDEX = (
    "In a compacted instruction, an index into a table that is built into the hardware. Its entry "
    "holds the types, regions and modifiers of the three sources."
)

# Another text, for the targets that pass the test.
_TEXTS: Mapping[_Key, tuple[Test, str]] = {
    _key(syntax.PREDICATE): (_among("reductions", "any"), _PREDICATE),
    _key(syntax.IMMEDIATE): (lambda target: target.has_align1_ternary, _IMMEDIATE),
    _key(syntax.ENCODING): (_is_xe, syntax.ENCODING.text.replace("13 bits", "12 bits")),
    _key(xe_syntax.DISTANCE): (lambda target: _is_xe(target) and not target.pipes, _ONE_PIPE),
    _key(messages.EXTENDED_DESCRIPTOR): (_is_xe, _EXTENDED),
    _key(FIELDS["source index"]): (lambda target: target.has_align1_ternary, _SOURCE_INDEX),
    ("barrier", "message"): (_is_xe, _BARRIER),
    ("acc", "register"): (lambda target: target.has_plain_accumulators, _ACCUMULATOR),
    ("n", "register"): (_is_xe, "Counts the notifications that the thread has got."),
}


def fitted(topic: Topic, target: Target) -> Topic:
    key = _key(topic)
    if (test := _TESTS.get(key)) and not test(target):
        names = ", ".join(other.name for other in TARGETS.values() if test(other))
        text = f"Not on {target.name}. {topic.text}"
        return topic._replace(text=text, facts=[("Only on", names), *topic.facts])
    if topic.kind == "scoreboard":
        topic = topic._replace(facts=xe_syntax.pipe_facts(target))
    if key in _TEXTS and _TEXTS[key][0](target):
        return topic._replace(text=_TEXTS[key][1].format(target=target))
    return topic
