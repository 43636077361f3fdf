"""Argument values from text: `[TYPE:]` then numbers, a generator or a file."""

import re
from collections.abc import Callable, Mapping

import numpy as np

from backend.abi.arguments import Local, argument_error, checked_argument, is_surely_integer
from backend.abi.elements import Dtype, own_type
from backend.abi.images import Image
from backend.abi.interface import KernelInterface
from backend.abi.launch import BufferFlag
from backend.abi.samplers import Sampler
from backend.abi.signature import Parameter, ParameterKind, usual_parameter
from backend.abi.triples import Array
from backend.base.errors import Error
from gbetui.run.data.files import UnknownTypeError, data_file, load_array
from gbetui.run.data.generators import GENERATORS, generated, number_in_value
from gbetui.run.data.images import image_from, sampler_from, split_format
from gbetui.run.data.memory import split_memory, without_start
from gbetui.run.data.numbers import fitting
from gbetui.run.spec import LaunchError

MEMBERS = "members:"  # in the place of a type: each member of a struct takes its own
_OPAQUE_KINDS = (ParameterKind.IMAGE, ParameterKind.SAMPLER)
_UNSIGNED_NAMES = {1: "uchar", 2: "ushort", 4: "uint", 8: "ulong"}
FLOAT_NAMES = {2: "half", 4: "float", 8: "double"}
# Zeros and hexadecimal words give the same bytes, whatever the parameter's type is.
_ZEROS = re.compile(r"zeros:\d+|fill:\d+:0|0(,0)*")
_HEXADECIMAL = re.compile(r"(fill:\d+:)?0x[0-9a-f]+([, ]+(0x[0-9a-f]+|0))*", re.IGNORECASE)

Value = Array | np.generic | bytes | Local | Image | Sampler | None


def argument_values(interface: KernelInterface, texts: Mapping[str, str]) -> dict[str, Value]:
    parameters = {parameter.name: parameter for parameter in interface.parameters}
    for name in texts:
        if name not in parameters:
            known = f"its parameters are: {', '.join(parameters) or 'none'}"
            message = f"{interface.name} has no parameter {name!r}; {known}"
            raise LaunchError(("arguments", name), message)
    stated = {name: split_memory(text) for name, text in texts.items()}
    for name in stated:
        try:
            _check_memory(name, parameters, texts)
        except ValueError as problem:
            raise _launch_error(parameters[name], problem) from None
    same = {name: each.anchor for name, each in stated.items() if each.anchor and not each.contents}
    values = {
        name: argument_value(parameters[name], each.contents, each.skipped)
        for name, each in stated.items()
        if name not in same
    }
    # One whose anchor is left to inference is None until the launch is made.
    return values | {name: values.get(anchor) for name, anchor in same.items()}


def _check_memory(name: str, parameters: Mapping[str, Parameter], texts: Mapping[str, str]) -> None:
    parameter = parameters[name]
    stated = split_memory(texts[name])
    if (stated.flags or stated.anchor) and not (parameter.is_buffer or parameter.image):
        raise ValueError(f"only a buffer or an image takes {texts[name].partition(':')[0]}:")
    if stated.skipped and not parameter.is_buffer:
        raise ValueError("only a buffer takes from:")
    if BufferFlag.READ_ONLY | BufferFlag.WRITE_ONLY in stated.flags:
        raise ValueError("a buffer cannot be both ro and wo")
    if stated.contents.startswith(("at:", "same:", "from:")):
        raise ValueError("write same:NAME, at:NAME:BYTES:VALUE or from:BYTES:VALUE")
    if not stated.anchor:
        return
    anchor = parameters.get(stated.anchor)
    if anchor is None or anchor is parameter or not (anchor.is_buffer or anchor.image):
        raise ValueError(f"the kernel has no other buffer or image named {stated.anchor!r}")
    if further := split_memory(texts.get(anchor.name, "")).anchor:
        raise ValueError(f"{anchor.name} itself shares the memory of {further}")
    if not stated.contents and anchor.is_buffer != parameter.is_buffer:
        raise ValueError(f"a buffer and an image share memory by at:{anchor.name}:0: and a value")


def argument_value(parameter: Parameter, text: str, skipped: int = 0) -> Value:
    if parameter.kind in _OPAQUE_KINDS:
        return _image_or_sampler(parameter, text)
    try:
        if parameter.kind is ParameterKind.LOCAL:
            return _local(text)
        if parameter.is_buffer and skipped:
            return without_start(_buffer(parameter, text), skipped)
        if parameter.is_buffer:
            return None if text == "null" else _buffer(parameter, text)
        return _by_value(parameter, text)
    except UnknownTypeError:
        raise _launch_error(parameter, _type_question(parameter, text)) from None
    except ValueError as problem:
        raise _launch_error(parameter, problem) from None


def _image_or_sampler(parameter: Parameter, text: str) -> Value:
    try:
        value = image_from(parameter, text) if parameter.image else sampler_from(text)
    except ValueError as problem:
        raise _launch_error(parameter, problem) from None
    except Error as error:
        raise _launch_error(parameter, ValueError(error.message)) from None
    try:
        return checked_argument(parameter, value)
    except Error as error:
        raise LaunchError(("arguments", parameter.name), error.message) from None


def _launch_error(parameter: Parameter, problem: ValueError) -> LaunchError:
    return LaunchError(("arguments", parameter.name), argument_error(parameter, problem).message)


def refuse_guessed_float(parameter: Parameter, text: str) -> None:
    """For a scalar that the code uses as an integer, where only a point suggests a float."""
    if has_only_a_size(parameter) and not _split_type(text)[0] and not data_file(text):
        dtype = _text_type(parameter, text)
        if dtype and dtype.kind == "f":
            raise _launch_error(parameter, _type_question(parameter, text))


def has_only_a_size(parameter: Parameter) -> bool:
    """A scalar whose type a binary gives only by name, or not at all."""
    is_value = parameter.kind is ParameterKind.VALUE
    return is_value and parameter.dtype is None and not parameter.member_types


def typed(parameter: Parameter, text: str) -> str:
    """The text of a guess, with an unsigned type in front if `argument_value` needs a type."""
    if not lacks_type(parameter, text):
        return text
    size = scalar_type(parameter).itemsize if _is_many(parameter, text) else parameter.size
    return f"{_UNSIGNED_NAMES[size]}:{text}"


def lacks_type(parameter: Parameter, text: str) -> bool:
    """Whether these are numbers whose bits depend on a type that nothing states."""
    if parameter.kind is ParameterKind.LOCAL or text == "null" or data_file(text):
        return False
    if text.startswith(MEMBERS) or parameter.kind in _OPAQUE_KINDS:
        return False
    return _text_type(*_as_stated(parameter, text)) is None


def array_file(text: str) -> str | None:
    """The file that the value names, if it names one."""
    file = data_file(_without_prefix(text))
    return file.path if file else None


def with_file_name(text: str, rename: Callable[[str], str]) -> str:
    rest = _without_prefix(text)
    file = data_file(rest)
    if not (file and file.path):
        return text
    return text.removesuffix(rest) + str(file._replace(path=rename(file.path)))


def scalar_type(parameter: Parameter) -> Dtype:
    """Where the signature does not say, the data is taken as unsigned words or bytes."""
    return own_type(parameter) or _word_type(parameter)


def holds_floats(parameter: Parameter) -> bool:
    return scalar_type(parameter).kind == "f"


def array_of(text: str, dtype: Dtype, element_size: int, name: str) -> Array:
    """A generator's count is in elements of `element_size` bytes. `name` seeds `random`."""
    if file := data_file(text):
        scalar = Parameter(name, ParameterKind.VALUE, dtype=dtype.name, size=dtype.itemsize)
        return load_array(file, scalar, dtype)
    generator, *words = text.split(":")
    if generator not in GENERATORS:
        return _numbers(text.strip("[]").replace(",", " ").split(), dtype)
    return generated(generator, words, dtype, element_size, name)


def _local(text: str) -> Local:
    size = text.removeprefix("local:")
    if not size.isdecimal() or int(size) == 0:
        raise ValueError(f"local memory takes a size in bytes, such as local:256, not {text!r}")
    return Local(int(size))


def _split_type(text: str) -> tuple[str, str]:
    name, colon, rest = text.partition(":")
    is_type = colon and usual_parameter("", ParameterKind.VALUE, name).dtype
    return (name, rest) if is_type else ("", text)


def _without_prefix(text: str) -> str:
    """Without what it says of its memory, the type of its numbers, or the format of its texels."""
    return _split_type(split_format(split_memory(text).contents).source)[1]


def _as_stated(parameter: Parameter, text: str) -> tuple[Parameter, str]:
    """The parameter as if it had the type that the text begins with, and the rest of the text."""
    type_name, rest = _split_type(text)
    stated = usual_parameter(parameter.name, parameter.kind, type_name)
    is_own = stated.dtype == parameter.dtype and stated.components == 1
    return parameter if is_own or not type_name else stated, rest


def _word_type(parameter: Parameter) -> Dtype:
    return np.dtype("uint8" if parameter.size % 4 else "uint32")


def _is_many(parameter: Parameter, text: str) -> bool:
    is_list = any(mark in text for mark in ",: ")
    return parameter.is_buffer or parameter.size not in _UNSIGNED_NAMES or is_list


def _text_type(parameter: Parameter, text: str) -> Dtype | None:
    """A binary may give only a size. Then a decimal point says that one number is a float."""
    if parameter.dtype:
        return np.dtype(parameter.dtype)
    is_many = _is_many(parameter, text)
    bits = _word_type(parameter) if is_many else np.dtype(f"u{parameter.size}")
    if _HEXADECIMAL.fullmatch(text):
        return bits
    if own := own_type(parameter):
        return own
    if _ZEROS.fullmatch(text):
        return bits
    if is_many or parameter.member_types:
        return None
    if is_surely_integer(parameter):
        return np.dtype(f"{'i' if text.startswith('-') else 'u'}{parameter.size}")
    return None if text.lstrip("+-").isdecimal() else np.dtype(f"f{parameter.size}")


def _type_question(parameter: Parameter, text: str) -> ValueError:
    size = 4 if _is_many(parameter, text) or data_file(text) else parameter.size
    integer = _UNSIGNED_NAMES[size].removeprefix("u")
    cause = "its members differ in type" if parameter.member_types else "its type is unknown"
    shown = text if len(text) <= 40 else "..."
    real = FLOAT_NAMES.get(size, "float")
    examples = f"{real}:{shown} or {integer}:{shown}"
    return ValueError(f"{cause}; state the type of the numbers, as in {examples}")


def _by_member(parameter: Parameter, text: str) -> Array:
    """Runs a generator for each scalar of a struct, in its type. Padding and pointers are zero."""
    if not parameter.members:
        raise ValueError(f"{MEMBERS} needs a struct whose members are known; state a type")
    generator, _, rest = text.partition(":")
    if generator not in GENERATORS:
        raise ValueError(f"{MEMBERS} takes a generator, as in {MEMBERS}random:64")
    count = rest.partition(":")[0]
    data = array_of(f"zeros:{count}", np.dtype(np.uint8), parameter.size, parameter.name)
    records = data.reshape(-1, parameter.size)
    for member in (each for each in parameter.members if not each.type_name.endswith("*")):
        for number, start in enumerate(member.starts):
            name = parameter.name + member.path_of(number)
            column = array_of(text, np.dtype(member.dtype), 0, name)
            if member.type_name.partition("[")[0] in ("bool", "_Bool"):
                column %= 2
            records[:, start : start + member.size] = column.view(np.uint8).reshape(-1, member.size)
    return data.view(scalar_type(parameter))


def _array(parameter: Parameter, text: str) -> Array:
    if text.startswith(MEMBERS):
        return _by_member(parameter, text.removeprefix(MEMBERS))
    stated, text = _as_stated(parameter, text)
    if file := data_file(text):
        return load_array(file, stated, own_type(stated))
    dtype = _text_type(stated, text)
    if dtype is None:
        raise UnknownTypeError
    return array_of(text, dtype, parameter.size or stated.size, parameter.name)


def _buffer(parameter: Parameter, text: str) -> Array:
    array = _array(parameter, text)
    if parameter.dtype and not _split_type(text)[0] and array.nbytes % parameter.size:
        each = parameter.size // array.itemsize
        rows = ", or rows of 3 in a file" if parameter.components == 3 else ""
        raise ValueError(f"an element takes {each} numbers{rows}, and {array.size} are given")
    return array


def _by_value(parameter: Parameter, text: str) -> np.generic | bytes:
    values = _array(parameter, text)
    size = parameter.size
    if _as_stated(parameter, text)[0].components == 3 and values.size == 3:
        values = np.append(values, np.zeros(1, values.dtype))  # stored like a vector of four
    if size and values.nbytes != size:
        wanted = parameter.components if parameter.dtype else size // values.itemsize
        raise ValueError(f"it takes {wanted} of {values.dtype}, and {text!r} gives {values.size}")
    is_scalar = values.size == 1 and parameter.components == 1 and values.dtype == parameter.dtype
    return values.flat[0] if parameter.dtype and is_scalar else values.tobytes()


def _numbers(words: list[str], dtype: Dtype) -> Array:
    if not words:
        raise ValueError("the list is empty")
    return np.array([fitting(number_in_value(word, dtype), dtype) for word in words], dtype)
