"""How generations before Skylake divide an instruction that spans two GRFs."""

from backend.base.wording import counted
from backend.isa.messages import OWORD_BYTES
from backend.isa.opcodes import Form
from backend.isa.rules.repairs.copies import copy_source, write_through_temporary
from backend.isa.rules.repairs.splitting import split
from backend.isa.rules.rule import Family, Fault, Faults
from backend.isa.rules.subject import Subject
from backend.isa.targets import GEN7_5, GEN8, GRF_BYTES

FAMILY = Family("Operands that span two GRFs, before Skylake", forms=(Form.BASIC,))
_ORDINALS = ("first", "second")


@FAMILY.rule(
    "src-dst-span-mismatch",
    "If the destination spans two GRFs then so does each source, and each destination GRF is fed "
    "from one source GRF. Scalars are exempt, as is a packed word src0 going to packed dwords.",
    split,
    copy_source,
    write_through_temporary,
    targets=(GEN7_5,),
)
def src_dst_span_mismatch(subject: Subject) -> Faults:
    dst = subject.align1_dst
    if dst is None or dst.is_indirect or dst.grf_count != 2:
        return
    products = subject.target.products
    for source in subject.align1_sources:
        if source.is_scalar or source.is_indirect:
            continue
        packed_words = source.is_packed and source.type.size == 2 and not source.type.is_float
        widens = source.name == "src0" and packed_words and dst.is_packed and dst.type.size == 4
        pairs = enumerate(zip(source.grfs, dst.grfs, strict=True))
        strays = [lane for lane, (read, written) in pairs if read != written]
        if source.grf_count == 1 and not widens:
            message = (
                f"dst spans two GRFs and {source.name} only one, but on {products} it must span two"
            )
            yield Fault(message, source.name)
        elif source.grf_count == 2 and strays:
            yield Fault(
                f"channel {strays[0]} reads the {_ORDINALS[source.grfs[strays[0]]]} GRF of "
                f"{source.name} and writes the {_ORDINALS[dst.grfs[strays[0]]]} of dst, "
                f"but on {products} first goes to first and second to second",
                source.name,
                source.addresses(strays),
            )


def uneven_grf_split(subject: Subject) -> Faults:
    dst = subject.align1_dst
    if dst is None or dst.is_indirect or dst.grf_count != 2:
        return
    first = dst.grfs.count(0)
    half = subject.exec_size // 2
    if first != half:
        yield Fault(
            f"dst has {counted(first, 'channel')} in its first GRF and "
            f"{subject.exec_size - first} in its second, but needs {half} in each",
            "dst",
            dst.addresses(range(min(first, half), max(first, half))),
        )


@FAMILY.rule(
    "dst-even-split",
    "A destination that spans two GRFs has half its channels in each.",
    split,
    write_through_temporary,
    targets=(GEN7_5, GEN8),
)
def dst_even_split(subject: Subject) -> Faults:
    return uneven_grf_split(subject)


@FAMILY.rule(
    "dst-oword-split",
    "With a source that spans two GRFs, a destination in one GRF lies in one 16-byte half of it, "
    "or is split evenly between the halves.",
    split,
    write_through_temporary,
    targets=(GEN7_5, GEN8),
)
def dst_oword_split(subject: Subject) -> Faults:
    dst = subject.align1_dst
    wide = [s.name for s in subject.align1_sources if not s.is_indirect and s.grf_count == 2]
    if not wide or dst is None or dst.is_indirect or dst.grf_count != 1:
        return
    lower = sum(position % GRF_BYTES < OWORD_BYTES for position in dst.positions)
    upper = subject.exec_size - lower
    if lower and upper and lower != upper:
        yield Fault(
            f"dst has {counted(lower, 'channel')} in the lower half of its GRF and {upper} in the "
            f"upper, but as {wide[0]} spans two GRFs it must split evenly or keep to one half",
            "dst",
        )
