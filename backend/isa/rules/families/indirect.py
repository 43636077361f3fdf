"""Operands addressed through a0."""

from backend.isa.operands import Indirect
from backend.isa.rules.repairs.copies import copy_source
from backend.isa.rules.repairs.expansions import move_address
from backend.isa.rules.repairs.guesses import choose_first_address
from backend.isa.rules.repairs.in_place import swap_sources
from backend.isa.rules.rule import Family, Fault, Faults
from backend.isa.rules.subject import Subject

FAMILY = Family("Indirect addressing")
INDIRECT_OFFSETS = range(-512, 512)


@FAMILY.rule(
    "indirect-vxh-src0",
    "Only src0 may use one address for each row (`<W,H>`).",
    swap_sources,
    copy_source,
)
def indirect_vxh_src0(subject: Subject) -> Faults:
    for source in subject.sources:
        if source.is_indirect and source.rows_have_addresses and source.name != "src0":
            message = f"{source.name} takes an address for each row, which only src0 may do"
            yield Fault(message, source.name)


@FAMILY.rule(
    "indirect-addr-count",
    "An operand's addresses end by a0.15 (on gen7.5, a0.7).",
    choose_first_address,
    confirmed=False,
)
def indirect_addr_count(subject: Subject) -> Faults:
    for access in subject.accesses:
        if not isinstance(access.register, Indirect):
            continue
        last = access.register.address + access.address_count - 1
        if last >= subject.target.address_words:
            yield Fault(
                f"{access.name} takes its last address from a0.{last}, "
                f"but a0 ends at a0.{subject.target.address_words - 1}",
                access.name,
            )


@FAMILY.rule("indirect-offset", "The offset of an indirect operand is -512 to 511.", move_address)
def indirect_offset(subject: Subject) -> Faults:
    for access in subject.accesses:
        if isinstance(access.register, Indirect) and access.register.offset not in INDIRECT_OFFSETS:
            yield Fault(
                f"{access.name} adds {access.register.offset} to its address, but only "
                f"{INDIRECT_OFFSETS[0]} to {INDIRECT_OFFSETS[-1]} can be encoded",
                access.name,
            )
