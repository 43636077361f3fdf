"""What parameters usually mean, by the words in their names."""

import re
from enum import Enum


class Role(Enum):
    WIDTH = "width w cols col columns ncols nx dimx sizex xsize pitch ld lda ldb ldc wa wb"
    HEIGHT = "height h rows row nrows ny dimy sizey ysize ha"
    DEPTH = "depth nz dimz sizez zsize"
    SIDE = "m k p dim side order ni nj nk nl nm"
    TOTAL = "n count len length size num total elements items numel nelems"


# The first row with a word of the name gives the value.
_INTEGERS = (
    ("iter iters iterations limit steps rounds repeat repeats times", 32),
    ("bins nbins buckets classes", 16),
    ("radius r halo pad padding stride step inc incx incy", 1),
    ("offset off start base first begin pass stage", 0),
    ("taps kernel ksize filter window channels", 3),
    ("chunk block tile per", 4),
    ("mask", 15),
    ("seed", 12345),
)
_FLOATS = (
    ("eps epsilon softening tolerance", 0.001),
    ("dt step delta dx dy rate lr", 0.125),
    ("lo low min lower x0 y0 left", 1.0),
    ("hi high max upper threshold cutoff", 4.0),
    ("beta t mix weight factor", 0.5),
)
_ACCUMULATORS = "hist histogram bins count counts counter sum sums total out output result dst"
_ASCENDING = "rowptr colptr indptr offsets starts delimiters sorted"
PLAIN_INTEGER = 3
PLAIN_FLOAT = 2.0


def _matches(name: str, vocabulary: str) -> bool:
    words = {word.lower() for word in re.findall(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])", name)}
    return not {name.lower().replace("_", ""), *words}.isdisjoint(vocabulary.split())


def usual_integer(name: str) -> int | None:
    if _matches(name, "mask") and any(_matches(name, role.value) for role in Role):
        return PLAIN_INTEGER  # the `maskWidth` of a convolution
    return next((value for words, value in _INTEGERS if _matches(name, words)), None)


def usual_float(name: str) -> float:
    return next((value for words, value in _FLOATS if _matches(name, words)), PLAIN_FLOAT)


def role_of(name: str, dimensions: int) -> Role | None:
    """Which extent of the data an integer parameter gives, if any."""
    if dimensions > 1 and _matches(name, "stride"):
        return Role.WIDTH
    if usual_integer(name) is not None:  # `num_bins` counts no work-items
        return None
    return next((role for role in Role if _matches(name, role.value)), None)


def may_be_extent(name: str) -> bool:
    """Whether a comparison with a global id settles its meaning. `if (i >= d)` does not."""
    is_telling = len(name) > 2 or name.lower().startswith("n")
    return is_telling and (usual_integer(name) is None or _matches(name, "limit"))


def is_ascending(name: str) -> bool:
    return _matches(name, _ASCENDING)


def is_accumulator(name: str) -> bool:
    return _matches(name, _ACCUMULATORS)
