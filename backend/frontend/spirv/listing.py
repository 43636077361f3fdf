"""A module as text, in the syntax of Khronos's assembler, with a line for each instruction."""

import math
import re
import struct
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress

from backend.frontend.spirv.binary import Decoded, Id, Keyword, SpirvInstruction, joined

_MAX_NAME = 48  # C++ makes very long ones
_MAX_STRING = 2000  # OpSource can hold a whole file
_INTEGERS = {8: "char", 16: "short", 32: "int", 64: "long"}
_FLOATS = {16: ("half", "e"), 32: ("float", "f"), 64: ("double", "d")}
_GENERATORS = {
    6: "Khronos LLVM/SPIR-V Translator",
    7: "Khronos SPIR-V Tools Assembler",
    8: "Khronos Glslang",
    17: "Khronos SPIR-V Tools Linker",
    43: "LLVM SPIR-V Backend",
}
_TAKEN = re.compile(r"v?\d+")  # by the ids that have no name, here and in LLVM IR
_ESCAPED = re.compile(r'["\\]')
_UNINDENTED = ("OpFunction", "OpLabel", "OpFunctionEnd")


class Names:
    """What each id is called: by its OpName, or for a type or a constant by what it is."""

    def __init__(self, instructions: Sequence[SpirvInstruction]) -> None:
        self._by_result = {i.result: i for i in instructions if i.result}
        self._names: dict[int, str] = {}
        self._uses = Counter[str]()
        for i in instructions:
            if i.opcode == "OpName":
                self._offer(i.ids[0], i.text)
        for i in instructions:
            if i.opcode == "OpEntryPoint":
                self._offer(i.ids[0], i.text)
            elif i.opcode == "OpDecorate" and i.keywords[0] == "BuiltIn":
                self._offer(i.ids[0], i.keywords[1])
            elif i.result and i.opcode.startswith(("OpType", "OpConstant")):
                self._offer(i.result, self._described(i))

    def __getitem__(self, id: int) -> str:
        """Without the `%`."""
        return self._names.get(id) or str(id)

    def _offer(self, id: int, wanted: str) -> None:
        stem = re.sub(r"\W", "_", wanted[:_MAX_NAME], flags=re.ASCII)
        if id in self._names or not stem:
            return
        stem = f"_{stem}" if stem[0].isdigit() or _TAKEN.fullmatch(stem) else stem
        name = stem
        while self._uses[name]:
            name = f"{stem}_{self._uses[stem]}"
            self._uses[stem] += 1
        self._uses[name] += 1
        self._names[id] = name

    def _described(self, i: SpirvInstruction) -> str:
        parts = [self[each] for each in i.ids]
        match i.opcode:
            case "OpTypeInt":
                bits, is_signed = i.numbers
                return ("" if is_signed else "u") + _INTEGERS.get(bits, f"int{bits}")
            case "OpTypeFloat":
                return _FLOATS[i.numbers[0]][0] if i.numbers[0] in _FLOATS else ""
            case "OpTypeVector":
                return f"v{i.numbers[0]}{parts[0]}"
            case "OpTypePointer" | "OpTypeUntypedPointerKHR":
                return "_".join(["ptr", *i.keywords, *parts])
            case "OpTypeArray":
                return f"array_{parts[0]}_{parts[1].rpartition('_')[2]}"
            case "OpTypeVoid" | "OpTypeBool" | "OpTypeSampler" | "OpTypeEvent":
                return i.opcode.removeprefix("OpType").lower()
            case "OpConstantTrue" | "OpConstantFalse":
                return i.opcode.removeprefix("OpConstant").lower()
            case "OpConstantNull":
                return f"{self[i.type]}_null"
            case "OpConstant":
                return f"{self[i.type]}_{self.number(i).replace('-', 'n').replace('+', '')}"
        return ""

    def number(self, constant: SpirvInstruction) -> str:
        """The value of an OpConstant or OpSpecConstant."""
        type = self._by_result.get(constant.type)
        bits = type.numbers[0] if type and type.numbers else 0
        if type is None or not 0 < bits <= 64 or len(constant.numbers) > 2:
            return " ".join(map(str, constant.numbers))
        value = joined(constant.numbers) % (1 << bits)
        if type.opcode == "OpTypeFloat" and bits in _FLOATS:
            return _float_text(value, bits)
        is_negative = type.opcode == "OpTypeInt" and type.numbers[1] and value >> bits - 1
        return str(value - (1 << bits) if is_negative else value)


def _float_text(pattern: int, bits: int) -> str:
    """The fewest digits that give these bits. An infinity or a NaN has the largest exponent."""
    format = f"<{_FLOATS[bits][1]}"
    data = pattern.to_bytes(bits // 8, "little")
    (value,) = struct.unpack(format, data)
    if math.isfinite(value):
        with suppress(OverflowError):  # rounding up passed the largest float
            for digits in range(1, 17):
                short = float(f"{value:.{digits}g}")
                if bits > 16 and struct.pack(format, short) == data:
                    return repr(short).removesuffix(".0")
        return repr(value).removesuffix(".0")
    fraction_bits = {16: 10, 32: 23, 64: 52}[bits]
    fraction = pattern % (1 << fraction_bits) << -fraction_bits % 4
    places = f".{fraction:0{-(-fraction_bits // 4)}x}".rstrip("0").rstrip(".")
    sign = "-" if pattern >> bits - 1 else ""
    return f"{sign}0x1{places}p+{1 << bits - fraction_bits - 2}"


def format_module(decoded: Decoded, names: Names) -> str:
    major, minor = decoded.version
    generator = _GENERATORS.get(decoded.generator, f"tool {decoded.generator}")
    lines = ["; SPIR-V", f"; Version: {major}.{minor}", f"; Generator: {generator}"]
    is_in_function = False
    for i in decoded.instructions:
        is_in_function = (is_in_function or i.opcode == "OpFunction") and i.opcode != _UNINDENTED[2]
        indent = "  " if is_in_function and i.opcode not in _UNINDENTED else ""
        lines.append(indent + _format_instruction(i, names))
    return "\n".join([*lines, ""])


def _format_instruction(i: SpirvInstruction, names: Names) -> str:
    words = [f"%{names[i.result]} ="] if i.result else []
    words.append(i.opcode)
    if i.type:
        words.append(f"%{names[i.type]}")
    if i.opcode in ("OpConstant", "OpSpecConstant"):
        return " ".join([*words, names.number(i)])
    return " ".join([*words, *(_format_operand(each, names) for each in i.operands)])


def _format_operand(operand: int | str, names: Names) -> str:
    if isinstance(operand, Id):
        return f"%{names[operand]}"
    if isinstance(operand, int | Keyword):
        return str(operand)
    text = _ESCAPED.sub(r"\\\g<0>", operand[:_MAX_STRING])
    shown = "".join(each if each.isprintable() else repr(each)[1:-1] for each in text)
    return f'"{shown}{"..." * (len(operand) > _MAX_STRING)}"'
