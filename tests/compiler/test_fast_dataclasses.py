"""Our `dataclass` must behave like the standard one, which the type checker takes it for."""

import copy
import dataclasses

import pytest

from backend.base import fast_dataclasses


@pytest.fixture(params=[dataclasses, fast_dataclasses], ids=["standard", "ours"])
def library(request):
    return request.param


@pytest.fixture
def point(library):
    @library.dataclass(frozen=True, slots=True)
    class Point:
        x: int
        y: int = 2
        notes: list = library.field(default_factory=list, compare=False, repr=False)

    return Point


def test_defaults_and_factories(point):
    first, second = point(1), point(x=1)
    assert (first.y, first.notes) == (2, [])
    assert first.notes is not second.notes
    assert repr(first).endswith("Point(x=1, y=2)")
    with pytest.raises(TypeError, match="'x'"):
        point()


def test_equality_and_hash_take_the_class_and_the_compared_fields(library, point):
    @library.dataclass(frozen=True, slots=True)
    class Other(point):
        pass

    assert len({point(1, 2, ["a"]), point(1, 2, ["b"]), point(1, 3), Other(1, 2)}) == 3
    assert point(1) != (1, 2)
    assert copy.deepcopy(point(1)) == point(1)


def test_replace(library, point):
    original = point(1, 2, ["kept"])
    for replace in (library.replace, dataclasses.replace, fast_dataclasses.replace):
        changed = replace(original, y=None)
        assert (changed.x, changed.y, original.y) == (1, None, 2)
        assert changed.notes is original.notes
        with pytest.raises(TypeError, match="'z'"):
            replace(original, z=3)


def test_what_can_change_is_hashed_by_identity_or_not_at_all(library):
    @library.dataclass
    class Counter:
        count: int

        def __post_init__(self):
            self.count += 1

    @library.dataclass(eq=False)
    class Token:
        name: str

    assert library.replace(Counter(0), count=5).count == 6
    assert len({Token("a"), Token("a")}) == 2
    with pytest.raises(TypeError, match="unhashable"):
        hash(Counter(0))
