"""Compiles every overload of every builtin: `python -m tests.builtins.overloads`.

The list is not ours. It is `opencl-c.h`, in which clang 15 spells out the specification.
"""

import functools
import re
import subprocess
import sys
from typing import NamedTuple

import click
import numpy as np

from backend.encode.decoder import through_bytes
from backend.frontend.features import features_of
from backend.frontend.refusals import unsupported_feature
from tests.builtins.running import TYPES, build, random_bits
from tests.sim.harness import run_cleanly

_DECLARATION = re.compile(r"^\s*([\w ]+?)\s+(\w+)\s*\((.*)\);", re.MULTILINE)
_NUMBER = re.compile(rf"\b({'|'.join(TYPES)})(\d*)\b")
_NOT_BY_COMPONENT = re.compile(r"any|all|cross|dot|shuffle2?|(fast_)?(distance|length|normalize)")
_TRUE_IS_ALL_ONES = re.compile(r"is[a-z]+|signbit")
_ITEMS = 16


class Type(NamedTuple):
    scalar: str
    width: int = 1
    space: str = ""  # of what a pointer points to

    def __str__(self):
        return self.scalar + str(self.width) * (self.width > 1)


class Overload(NamedTuple):
    name: str
    result: Type
    parameters: tuple[Type, ...]
    standard: str = "CL1.2"

    def __str__(self):
        shown = (f"{each.space} {each} *" if each.space else str(each) for each in self.parameters)
        return f"{self.name}({', '.join(shown)})"


def _type(text):
    text = re.sub(r"unsigned (?=\w)", "u", text)
    text = re.sub(r"\b(size_t|uintptr_t)", "ulong", re.sub(r"\b(ptrdiff|intptr)_t", "long", text))
    text = text.replace("cl_mem_fence_flags", "uint")
    space = re.search(r"global|local|constant|$", text)[0] or "private" if "*" in text else ""
    if named := re.search(r"atomic_\w+|memory_\w+|bool", text):
        return Type(named[0], 1, space.replace("private", "global"))
    if number := _NUMBER.search(text):
        return Type(number[1], int(number[2] or 1), space)
    return Type(re.search("event_t|void", text)[0], 1, space)


@functools.cache
def declared(standard="CL1.2"):
    """All of that version and of our extensions, but for images, printf and what we refuse."""
    extensions = ",".join(["-all", *(f"+{name}" for name in features_of(None, standard))])
    command = ["clang-15", "-target", "spir64", "-x", "cl", f"-cl-std={standard}", "-cl-no-stdinc"]
    command += ["-Xclang", f"-cl-ext={extensions}", "-include", "opencl-c.h", "-E", "-P", "-"]
    header = subprocess.run(command, input="", capture_output=True, text=True, check=True).stdout
    return [
        Overload(
            name,
            _type(result),
            tuple(map(_type, re.findall(r"[^,]*\w[^,]*", parameters))),
            standard,
        )
        for result, name, parameters in _DECLARATION.findall(
            re.sub(r"__attribute__\(\(\w+\)\)|\bvoid(?=\s*\))", "", header)
        )
        if "image" not in parameters and name not in ("printf", "__attribute__")
        if not any(map(unsupported_feature, re.findall(r"\w+", f"{result} {name} {parameters}")))
    ]


def added_later():
    """What OpenCL C 2.0 and its extensions add."""
    earlier = set(map(str, declared()))
    return [each for each in declared("CL2.0") if str(each) not in earlier]


def _source(overload):
    """No argument is known to the compiler, and whatever the call gives or writes is stored."""
    parameters, before, arguments, after = [], [], [], []
    for n, type in enumerate(overload.parameters):
        if type.scalar == "event_t":
            arguments.append("&event" if type.space else "event")
            continue
        if type.scalar == "void":
            type = type._replace(scalar="int")
        space = "global" if type.space in ("", "private") else type.space
        parameters.append(f"{space} {type} *a{n}")
        if type.space == "private":
            before.append(f"{type} own[16]; for (int n = 0; n < 16; n++) own[n] = a{n}[n];")
            after.append(f"a{n}[i] = own[i];")
        arguments.append({"": f"a{n}[i]", "private": "own"}.get(type.space, f"a{n}"))
    call = f"{overload.name}({', '.join(arguments)});"
    if overload.result.scalar not in ("void", "event_t"):
        parameters.append(f"global {overload.result} *out")
        call = f"out[i] = {call}"
    body = " ".join(["size_t i = get_global_id(0); event_t event = 0;", *before, call, *after])
    return f"kernel void test({', '.join(parameters)}) {{ {body} }}"


@functools.lru_cache(maxsize=256)
def _executable(overload):
    return through_bytes(build(_source(overload), [f"-cl-std={overload.standard}"]).allocated)


def _scalar_form(overload):
    """The overload that must give the same for each component, if there is one."""
    width, name = overload.result.width, overload.name
    is_exempt = _NOT_BY_COMPONENT.fullmatch(name) or "sub_group" in name
    if width == 1 or is_exempt or any(each.space for each in overload.parameters):
        return None
    if name.startswith("convert_"):
        name = name.replace(str(width), "")
    result = "int" if _TRUE_IS_ALL_ONES.fullmatch(name) else overload.result.scalar
    parameters = tuple(Type(each.scalar) for each in overload.parameters)
    return Overload(name, Type(result), parameters, overload.standard)


def _results(overload, inputs):
    """Each input has a row for each work-item. Three components take the room of four."""
    room = overload.result.width + (overload.result.width == 3)
    out = np.zeros((len(inputs[0]), room), TYPES[overload.result.scalar])
    run_cleanly(_executable(overload), len(out), None, *map(np.ascontiguousarray, inputs), out)
    return out


def _probes(rng, type):
    """Half are any bits, and half are small numbers."""
    values = random_bits(rng, type.scalar, (_ITEMS, type.width + (type.width == 3)))
    small = rng.uniform(-4, 4, values[::2].shape)
    values[::2] = small if values.dtype.kind == "f" else small.astype(int)
    return values


def check(overload):
    """It compiles to legal code, and a vector's components are what the scalar form gives."""
    _executable(overload)
    if (scalar := _scalar_form(overload)) is None:
        return
    rng = np.random.default_rng(3)
    inputs = [_probes(rng, type) for type in overload.parameters]
    actual = _results(overload, inputs)
    if overload.name == "select":  # a vector goes by the top bits
        inputs[2] = inputs[2] >> 8 * inputs[2].itemsize - 1
    components = [np.broadcast_to(each, actual.shape).reshape(-1, 1) for each in inputs]
    expected = _results(scalar, components).reshape(actual.shape)
    if _TRUE_IS_ALL_ONES.fullmatch(overload.name):
        expected = -expected
    used = slice(overload.result.width)
    np.testing.assert_array_equal(actual[:, used], expected[:, used])


@click.command()
@click.argument("filters", nargs=-1)
@click.option("--later", is_flag=True, help="Those that OpenCL C 2.0 adds.")
def main(filters, later):
    """Check the overloads that contain one of the FILTERS, or all."""
    candidates = added_later() if later else declared()
    overloads = [each for each in candidates if any(text in str(each) for text in filters or [""])]
    failures = 0
    for done, overload in enumerate(overloads):
        if done % 500 == 0:
            print(f"[{done}/{len(overloads)}] {failures} failed", file=sys.stderr, flush=True)
        try:
            check(overload)
        except Exception as error:  # one failure must not hide the others
            print(f"FAIL {overload}: {' '.join(str(error).split())[:300]}", flush=True)
            failures += 1
    compared = sum(_scalar_form(each) is not None for each in overloads)
    print(f"{len(overloads) - failures} of {len(overloads)} overloads pass; {compared} also ran")
    sys.exit(bool(failures))


if __name__ == "__main__":
    main()
