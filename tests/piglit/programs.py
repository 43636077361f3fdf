"""Reads piglit's OpenCL program tests: a kernel source, with launches and their results."""

import re
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from backend.abi.images import Image
from backend.abi.samplers import Sampler
from backend.abi.signature import SCALAR_TYPES

_ARGUMENT = re.compile(
    r"(?P<index>\d+)\s+(?P<buffer>buffer\s+)?(?P<scalar>[a-z]+)(?P<components>\d*)"
    r"(?:\[(?P<length>\d+)\])?\s+(?P<repeat>repeat\s+)?(?P<values>.*?)"
    r"(?:\s+tolerance\s+(?P<tolerance>\S+)(?P<ulp>\s+ulp)?)?"
)


@dataclass(frozen=True)
class Argument:
    index: int
    is_buffer: bool
    values: np.ndarray  # a row for each vector, with room for a fourth component beside three
    components: int
    is_null: bool
    tolerance: float
    counts_ulps: bool
    image: Image | None = None  # its array holds `values`
    sampler: Sampler | None = None


@dataclass(frozen=True)
class Case:
    """One `[test]` section."""

    name: str
    kernel: str
    global_size: tuple[int, ...]
    local_size: tuple[int, ...] | None
    global_offset: tuple[int, ...] | None
    inputs: tuple[Argument, ...]
    outputs: tuple[Argument, ...]


class Program:
    """One test file."""

    def __init__(self, path: Path, name: str):
        self.path = path
        self.name = name
        config, *self._sections = _read_sections(path)
        self.config = dict(config)
        self.source_path = path.with_name(self.config.get("program_source_file", path.name))
        self.options = self.config.get("build_options", "").split()
        if int(self.config.get("clc_version_min", 10)) >= 20:
            self.options.append("-cl-std=CL2.0")

    def __repr__(self):
        return self.name

    def settings(self):
        """Each case's keys, with the file's defaults."""
        return [self.config | dict(section) for section in self._sections]

    def cases(self):
        return list(map(_read_case, self._sections, self.settings()))


def _read_sections(path):
    """The key and value pairs of `[config]`, and then of each `[test]`."""
    text = path.read_text(encoding="latin-1")
    if path.suffix == ".cl":
        text = re.search(r"/\*!(.*?)!\*/", text, re.DOTALL)[1]
    text = re.sub(r"\\[ \t]*\n", " ", re.sub(r"#.*", "", text))
    sections = []
    for line in map(str.strip, text.splitlines()):
        if line in ("[config]", "[test]"):
            sections.append([])
        elif line:
            key, value = line.split(":", 1)
            sections[-1].append((key.strip(), value.strip()))
    return sections


def _read_case(section, settings):
    dimensions = int(settings.get("dimensions", 1))

    def sizes(key):
        return tuple(map(int, settings[key].split()[:dimensions])) if key in settings else None

    def arguments(wanted):
        return tuple(_read_argument(value) for key, value in section if key == wanted)

    return Case(
        name=dict(section).get("name", ""),
        kernel=settings["kernel_name"],
        global_size=sizes("global_size") or (1,) * dimensions,
        local_size=sizes("local_size"),
        global_offset=sizes("global_offset"),
        inputs=arguments("arg_in"),
        outputs=arguments("arg_out"),
    )


def _read_image_or_sampler(text):
    """An image's texels are read like a buffer's elements."""
    settings = dict(re.findall(r"(image_\w+|normalized_coords|\w+_mode)\s+(\w+)", text))
    index, kind, type, *values = re.sub(r"image_\w+\s+\w+", "", text).split()
    if kind == "sampler":
        is_normalized = settings["normalized_coords"] == "1"
        sampler = Sampler(settings["addressing_mode"], settings["filter_mode"], is_normalized)
        return replace(_read_argument(f"{index} int 0"), sampler=sampler)
    shape = int(settings["image_height"]), int(settings["image_width"])
    texels = _read_argument(f"{index} buffer {type}[{shape[0] * shape[1]}] {' '.join(values)}")
    format = settings["image_channel_order"], settings["image_channel_data_type"]
    image = Image(texels.values.reshape(*shape, -1), settings["image_type"], *format)
    return replace(texels, image=image)


def _read_argument(text):
    if text.split()[1] in ("image", "sampler"):
        return _read_image_or_sampler(text)
    parts = _ARGUMENT.fullmatch(text)
    dtype = np.dtype(SCALAR_TYPES[parts["scalar"]][0])
    length, components = int(parts["length"] or 1), int(parts["components"] or 1)
    values = np.zeros((length, 4 if components == 3 else components), dtype)
    is_null = parts["values"] == "NULL"
    if not is_null:
        numbers = _read_numbers(parts["values"].split(), dtype)
        if parts["repeat"]:
            numbers = np.resize(numbers, length * components)
        values[:, :components] = numbers.reshape(length, components)
    return Argument(
        index=int(parts["index"]),
        is_buffer=bool(parts["buffer"]),
        values=values,
        components=components,
        is_null=is_null,
        tolerance=float(parts["tolerance"] or 0),
        counts_ulps=bool(parts["ulp"]),
    )


def _read_numbers(words, dtype):
    if dtype.kind == "f":
        numbers = [float.fromhex(word) if "x" in word.lower() else float(word) for word in words]
        with np.errstate(over="ignore"):
            return np.array(numbers).astype(dtype)
    return np.array([int(word, 0) % 2**64 for word in words], np.uint64).astype(dtype)
