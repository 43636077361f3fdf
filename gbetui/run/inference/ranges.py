"""Guessing the global and local sizes, and which integer parameters give the data's extents."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from backend.abi.images import Image, max_extents
from backend.abi.interface import KernelInterface
from backend.abi.signature import ImageKind, ParameterKind
from backend.abi.triples import Array
from backend.isa.targets import Target
from gbetui.run.data.values import Value, holds_floats
from gbetui.run.inference import names
from gbetui.run.inference.names import Role
from gbetui.run.inference.usage import Usage
from gbetui.run.spec import LaunchSpec, Sizes

# By the number of dimensions. Equal sides keep a kernel in bounds whichever way it indexes.
_GLOBAL_SIDE = {1: 64, 2: 16, 3: 8}
_GROUP_SIDE = {1: 16, 2: 8, 3: 4}
AXES = {Role.WIDTH: 0, Role.HEIGHT: 1, Role.DEPTH: 2}
_IMAGE_SIDE = 8  # along an axis that the range lacks
_LEAST_TILE_SIDE = 4
_DWORD = 4


@dataclass
class RangeGuess:
    interface: KernelInterface
    target: Target
    spec: LaunchSpec
    given: Mapping[str, Value]  # the values of the arguments that the spec names
    usage: Usage

    @cached_property
    def groups(self) -> list[Sizes]:
        """The work-group sizes worth trying, the likeliest first."""
        required = self.interface.required_group_size
        if fixed := self.spec.local_size or (required and required[: self.dimensions]):
            return [fixed]
        groups = [(side,) * self.dimensions for side in self._group_sides]
        wanted = self.spec.global_size or (not self.interface.local_memory and self.data_size)
        if wanted:
            # Work-items that cooperate often halve their group, so they need a power of two.
            divisor = math.gcd if self.interface.has_barrier else _divisor_up_to
            groups = [tuple(map(divisor, wanted, group)) for group in groups]
        return [*dict.fromkeys(groups)]

    @cached_property
    def _group_sides(self) -> list[int]:
        largest = self.target.max_work_group_size
        # A static tile is usually sized for one group.
        room = min(self.interface.local_memory // _DWORD, largest)
        if room < _LEAST_TILE_SIDE**self.dimensions:
            filling_a_thread = integer_root(self.interface.simd, self.dimensions)
            return [max(_GROUP_SIDE[self.dimensions], filling_a_thread)]
        powers = (1 << bits for bits in reversed(range(largest.bit_length())))
        return [side for side in powers if side**self.dimensions <= room]

    def may_underfill(self, group: Sizes) -> bool:
        """Whether this guess is smaller than the group that the static local memory suggests."""
        is_guess = not (self.spec.local_size or self.interface.required_group_size)
        is_small = math.prod(group) < self._group_sides[0] ** self.dimensions
        return is_guess and is_small and self.interface.local_memory > 0

    @cached_property
    def dimensions(self) -> int:
        spec = self.spec
        required = self.interface.required_group_size or (1, 1, 1)
        if sizes := spec.global_size or spec.local_size or spec.offset:
            return len(sizes)
        return max(self.usage.dimensions, *(axis + 1 for axis in range(3) if required[axis] > 1), 1)

    @cached_property
    def guards(self) -> dict[str, int]:
        """The integers that bound a global id, each with that id's dimension."""
        axes = self.usage.guards
        return {
            parameter.name: axes[index]
            for index, parameter in enumerate(self.interface.parameters)
            if axes.get(index, self.dimensions) < self.dimensions
            if parameter.components == 1 and not holds_floats(parameter)
            if names.may_be_extent(parameter.name)
        }

    @cached_property
    def roles(self) -> dict[str, Role]:
        found = {
            parameter.name: role
            for parameter in self.interface.parameters
            if parameter.kind is ParameterKind.VALUE and not holds_floats(parameter)
            if (role := names.role_of(parameter.name, self.dimensions))
        }
        if {"m", "n"}.isdisjoint(map(str.lower, found)):  # without them, `k` is an index
            found.pop("k", None)
        others = [name for name, role in found.items() if role is not Role.TOTAL]
        has_one_side = len(found) == 2 and [found[name] for name in others] == [Role.SIDE]
        if self.dimensions == 1 and has_one_side and others[0].lower() != "m":
            del found[others.pop()]  # `n` items and a small `k`
        if self.dimensions > 1 or others:  # the `n` of a matrix is its side
            found |= {name: Role.SIDE for name in found if name.lower() in ("n", "size")}
        if self.dimensions > 1 and len(found) == 1 and not self.guards:  # a graph's `numNodes`
            found = dict.fromkeys(found, Role.SIDE)
        roles = [*AXES] if self.dimensions > 1 else [Role.TOTAL]
        return found | {name: roles[axis] for name, axis in self.guards.items()}

    @cached_property
    def data_size(self) -> Sizes | None:
        """The range that the user's own arguments suggest."""
        stated = {
            role: int(value)
            for name, role in self.roles.items()
            if isinstance(value := self.given.get(name), np.integer) and value > 0
        }
        if self.dimensions == 1 and Role.TOTAL in stated:
            return (stated[Role.TOTAL],)
        if self.dimensions == 1 and {Role.WIDTH, Role.HEIGHT} <= stated.keys():
            return (stated[Role.WIDTH] * stated[Role.HEIGHT],)
        if self.dimensions > 1 and (sides := [n for r, n in stated.items() if r is not Role.TOTAL]):
            return tuple(stated.get(role, sides[0]) for role in AXES)[: self.dimensions]
        if self.given_image and len(self.given_image.extents) >= self.dimensions:
            return self.given_image.extents[: self.dimensions]
        arrays = [
            (value.nbytes // self._bytes_per_item(index, value), value.shape)
            for index, parameter in enumerate(self.interface.parameters)
            if isinstance(value := self.given.get(parameter.name), np.ndarray) and value.size
        ]
        if not arrays:
            return None
        count, shape = max(arrays)
        if len(shape) == self.dimensions and math.prod(shape) == count:
            return tuple(reversed(shape))
        return (integer_root(count, self.dimensions),) * self.dimensions

    @cached_property
    def given_image(self) -> Image | None:
        """The one that the range most likely covers: one that is written, or else the largest."""
        images = [
            (not parameter.read_only, math.prod(value.extents), index, value)
            for index, parameter in enumerate(self.interface.parameters)
            if isinstance(value := self.given.get(parameter.name), Image)
        ]
        return max(images)[-1] if images else None

    def image_extents(self, kind: ImageKind, size: Sizes) -> Sizes:
        """A texel for each work-item, unless the user gave a like image and no range."""
        given = self.given_image
        if given and given.kind is kind and not self.spec.global_size:
            return given.extents
        sides = (*self.extents(size), *[_IMAGE_SIDE] * kind.coordinates)
        return tuple(map(min, sides, max_extents(kind, self.target.max_3d_image_side)))

    def _bytes_per_item(self, index: int, buffer: Array) -> int:
        """A work-item takes an element, or more, as with `vload4(get_global_id(0), p)`."""
        element = self.interface.parameters[index].size or buffer.itemsize
        return max(element, self.usage.constant_stride(index)) if self.dimensions == 1 else element

    def size(self, group: Sizes) -> Sizes:
        if self.spec.global_size:
            return self.spec.global_size
        side = max(_GLOBAL_SIDE[self.dimensions], 2 * max(group) if self.dimensions < 3 else 0)
        wanted = self.data_size or (side,) * self.dimensions
        return tuple(-(-n // step) * step for n, step in zip(wanted, group, strict=False))

    def extents(self, size: Sizes) -> Sizes:
        """The ids that do any work: those of the range that pass the guards."""
        offset = self.spec.offset or (0,) * len(size)
        extents = [n + start for n, start in zip(size, offset, strict=False)]
        for name, axis in self.guards.items():
            bound = self.given.get(name)
            if isinstance(bound, np.integer) and 0 < bound < extents[axis]:
                extents[axis] = int(bound)
        return tuple(extents)


def _divisor_up_to(number: int, limit: int) -> int:
    return next(divisor for divisor in range(limit, 0, -1) if number % divisor == 0)


def integer_root(number: int, degree: int) -> int:
    return max(int(number ** (1 / degree) + 1e-6), 1)
