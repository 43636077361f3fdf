"""The matrix of image kernels: each kind of image in each format, with each sampler."""

import zlib
from collections.abc import Callable
from functools import cache
from itertools import product
from typing import NamedTuple

import numpy as np

from backend.abi.image_formats import FORMATS, VALUE_DTYPES, ChannelOrder, ChannelType, ImageFormat
from backend.abi.samplers import AddressingMode, FilterMode
from backend.abi.signature import ImageKind, ImageType, TexelValues
from gbetui import Image, Sampler
from tests.images import reference

ITEMS = 48  # a SIMD32 thread and a half
OPTIONS = ("-cl-std=CL3.0",)
TYPES = [ImageType(kind) for kind in ImageKind]
TYPES += [ImageType(kind, is_depth=True) for kind in (ImageKind.TWO_D, ImageKind.TWO_D_ARRAY)]
_ALL_MODES = [Sampler(*each) for each in product(AddressingMode, FilterMode, (False, True))]
SAMPLERS = [each for each in _ALL_MODES if each.normalized or not each.repeats]
_EXTENTS = {1: (53,), 2: (11, 6), 3: (7, 5, 3)}
_SUFFIXES = {TexelValues.FLOAT: "f", TexelValues.INT: "i", TexelValues.UINT: "ui"}
_ELEMENTS = {"f": "float", "i": "int", "ui": "uint", "h": "half"}
_VECTORS = {1: "", 2: "2", 3: "4"}
_WRITE_STEP = 0.6  # of a normalized channel's last place
_HALF_TOLERANCE = 2e-3


class Case(NamedTuple):
    name: str
    type: ImageType
    kernel: str
    # Gives the arguments, the array that the kernel fills, and what that should hold.
    prepare: Callable[[], tuple[list, np.ndarray, np.ndarray]]
    format: ImageFormat
    sampler: Sampler | None = None
    tolerance: float = 0  # relative to the largest expected value

    def mismatch(self, found, expected):
        found = found.astype(np.float64)
        expected = expected.astype(np.float64)
        limit = self.tolerance * np.abs(expected).max()
        if self.kernel.startswith("write") and "NORM" in self.format.type.name:
            limit = 2 * _WRITE_STEP
        wrong = np.argwhere(~(np.abs(found - expected) <= limit))
        if not len(wrong):
            return None
        place = tuple(wrong[0].tolist())
        return f"{found[place]} and not {expected[place]} at {place}, and {len(wrong) - 1} more"


def _constant(sampler):
    normalized = "TRUE" if sampler.normalized else "FALSE"
    names = f"ADDRESS_{sampler.addressing}", f"FILTER_{sampler.filter}"
    return " | ".join(f"CLK_{name.upper()}" for name in (*names, f"NORMALIZED_COORDS_{normalized}"))


def _samplers_for(suffix):
    return [each for each in SAMPLERS if suffix in "fh" or each.filter is FilterMode.NEAREST]


@cache
def source_for(type):
    """One program for each type of image. Each work-item reads or writes one texel."""
    width = _VECTORS[type.kind.coordinates]
    lines = [
        "#pragma OPENCL EXTENSION cl_khr_3d_image_writes : enable",
        "#ifdef cl_khr_fp16\n#pragma OPENCL EXTENSION cl_khr_fp16 : enable\n#endif",
        "#define I get_global_id(0)",
    ]
    for suffix in "f" if type.is_depth else _ELEMENTS:
        data = f"global {_ELEMENTS[suffix]}{'' if type.is_depth else 4} *v"
        image = f"{type.name} a"
        whole = f"global int{width} *c, {data}"
        fraction = f"global float{width} *c, {data}"
        read = f"read_image{suffix}"
        write = f"write_image{suffix}"
        kernels = {
            "load": (f"{image}, {whole}", f"v[I] = {read}(a, c[I]);"),
            "write": (f"write_only {image}, {whole}", f"{write}(a, c[I], v[I]);"),
            "update": (
                f"read_write {image}, {whole}",
                f"{write}(a, c[I], v[I]); atomic_work_item_fence(CLK_IMAGE_MEM_FENCE, "
                f"memory_order_acq_rel, memory_scope_work_item); v[I] = {read}(a, c[I]);",
            ),
        }
        if type.kind is not ImageKind.BUFFER:
            body = f"v[I] = {read}(a, s, c[I]);"
            kernels["sample"] = f"{image}, sampler_t s, {fraction}", body
            kernels["pick"] = f"{image}, sampler_t s, {whole}", body
            constants = enumerate(_samplers_for(suffix))
            cases = (f"if (n == {n}) v[I] = {read}(a, {_constant(s)}, c[I]);" for n, s in constants)
            kernels["constant"] = f"{image}, int n, {fraction}", " ".join(cases)
        lines.append("#ifdef cl_khr_fp16" if suffix == "h" else "#if 1")
        lines += [f"kernel void {name}_{suffix}({p}) {{ {b} }}" for name, (p, b) in kernels.items()]
        lines.append("#endif")
    queries = " ".join(f"v[{n}] = get_image_{each}(a);" for n, each in enumerate(_queries(type)))
    lines.append(f"kernel void query({type.name} a, global int *v) {{ {queries} }}")
    return "\n".join(lines) + "\n"


def _queries(type):
    extents = ["width", "height", "depth"][: type.kind.dimensions]
    return ["channel_order", "channel_data_type", *extents, *["array_size"] * type.kind.is_array]


def _image(type, format, random):
    shape = (*reversed(_EXTENTS[type.kind.coordinates]), format.channels)
    if format.dtype.kind == "f":
        array = random.uniform(-4, 4, shape).astype(format.dtype)
    else:
        limits = np.iinfo(format.dtype)
        array = random.integers(limits.min, limits.max, shape, format.dtype, endpoint=True)
    return Image(array, type.kind, *format)


def _padded(coordinates):
    """Three coordinates travel as a vector of four."""
    extra = int(coordinates.shape[1] == 3)
    return np.ascontiguousarray(np.pad(coordinates, ((0, 0), (0, extra))))


def _distinct_texels(image, random):
    chosen = random.permutation(np.prod(image.extents))[:ITEMS]
    return np.stack(np.unravel_index(chosen, image.extents), axis=1).astype(np.int32)


def _coordinates(image, sampler, random, is_whole):
    """Rounding cannot carry any of them into another texel. With NONE, all their texels exist."""
    columns = []
    for axis, extent in enumerate(image.extents):
        is_layer = axis == image.kind.dimensions
        if sampler.addressing is AddressingMode.NONE and not is_layer:
            texels = random.integers(1, extent - 1, ITEMS)
        else:
            texels = random.integers(-extent - 2, 2 * extent + 2, ITEMS)
            texels[::2] = random.integers(-1, extent + 1, ITEMS // 2)
        is_scaled = sampler.normalized and not is_layer
        places = texels + random.integers(is_scaled, 8, ITEMS) / 8
        columns.append(texels if is_whole else places / extent if is_scaled else places)
    return np.stack(columns, axis=1).astype(np.int32 if is_whole else np.float32)


def _values(format, suffix, random):
    """Some lie beyond what the format holds."""
    shape = ITEMS, 4
    if format.values is TexelValues.FLOAT:
        return random.uniform(-1.25, 1.25, shape).astype("f2" if suffix == "h" else "f4")
    limits = np.iinfo(VALUE_DTYPES[format.values])
    wide = random.integers(limits.min, limits.max, shape, limits.dtype)
    return wide >> random.integers(0, 32, shape).astype(limits.dtype)


def _case(type, format, action, suffix, sampler=None):
    name = f"{type.name} {action}_{suffix} {format}" + (f" {sampler}" if sampler else "")
    components = 1 if type.is_depth else 4
    dtype = "f2" if suffix == "h" else VALUE_DTYPES[format.values]

    def prepare():
        random = np.random.default_rng(zlib.crc32(name.encode()))
        image = _image(type, format, random)
        out = np.zeros((ITEMS, components), dtype)
        if sampler:
            coordinates = _coordinates(image, sampler, random, is_whole=action == "pick")
            expected = np.array([reference.sampled(image, sampler, each) for each in coordinates])
            choice = _samplers_for(suffix).index(sampler) if action == "constant" else sampler
            return [image, choice, _padded(coordinates), out], out, expected[:, :components]
        coordinates = _distinct_texels(image, random)
        places = tuple(coordinates.T[::-1])
        arguments = [image, _padded(coordinates), out]
        if action == "load":
            return arguments, out, image.rgba()[places][:, :components]
        values = _values(format, suffix, random)
        out[:] = values[:, :components]
        texels = image.texels.copy()
        texels[places] = format.from_rgba(values)
        if action == "write":
            return arguments, image.texels, texels
        return arguments, out, format.to_rgba(texels[places])[:, :components]

    tolerance = 0
    if format.values is TexelValues.FLOAT and action != "write":
        tolerance = 1e-5 if sampler and sampler.filter is FilterMode.LINEAR else 3e-7
        tolerance = 2e-6 + tolerance if format.order.startswith("s") else tolerance
        tolerance = _HALF_TOLERANCE if suffix == "h" else tolerance
    return Case(name, type, f"{action}_{suffix}", prepare, format, sampler, tolerance)


def _query(type, format):
    def prepare():
        image = _image(type, format, np.random.default_rng(0))
        expected = np.array([*format.codes, *image.extents])
        out = np.zeros(len(expected), np.int32)
        return [image, out], out, expected

    return Case(f"{type.name} query {format}", type, "query", prepare, format)


def _cases_of(type, format):
    yield _query(type, format)
    suffixes = [_SUFFIXES[format.values]]
    if format.type in (ChannelType.HALF_FLOAT, ChannelType.UNORM_INT8) and not type.is_depth:
        suffixes.append("h")
    for suffix in suffixes:
        yield from (_case(type, format, action, suffix) for action in ("load", "write", "update"))
        for sampler in _samplers_for(suffix) if type.kind is not ImageKind.BUFFER else ():
            yield _case(type, format, "sample", suffix, sampler)
            yield _case(type, format, "constant", suffix, sampler)
            if sampler.filter is FilterMode.NEAREST and not sampler.normalized:
                yield _case(type, format, "pick", suffix, sampler)


def all_cases():
    return [
        case
        for type in TYPES
        for format in FORMATS
        if type.is_depth == (format.order is ChannelOrder.DEPTH)
        for case in _cases_of(type, format)
    ]
