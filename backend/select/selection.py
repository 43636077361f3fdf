"""Instruction selection: GBE IR to Gen instructions on virtual registers.

Each block is walked from its last instruction to its first. A pattern may cover the instructions
that feed the one in hand, and those emit code of their own only if something else needs them.
"""

import itertools
from collections.abc import Callable, Collection, Mapping, Set
from dataclasses import dataclass

from backend.base.provenance import Origin
from backend.ir.function import Function
from backend.isa.executable import SECOND_ENTRY, Executable
from backend.isa.instruction import Instruction, Label, instructions_of
from backend.select.dag import Node, Point, build_dag, shared_registers
from backend.select.folding import fold_modifiers, fold_regions
from backend.select.patterns.arithmetic import ARITHMETIC
from backend.select.patterns.blocks import BLOCKS
from backend.select.patterns.branches import BRANCHES, block_opening
from backend.select.patterns.conditions import CONDITIONS, add_test
from backend.select.patterns.images import IMAGES
from backend.select.patterns.lanes import LANES
from backend.select.patterns.later_opcodes import LATER_OPCODES
from backend.select.patterns.macros import MACROS
from backend.select.patterns.memory import MEMORY
from backend.select.patterns.moves import MOVES
from backend.select.patterns.products import PRODUCTS
from backend.select.patterns.shortcuts import SHORTCUTS
from backend.select.patterns.thread import THREAD
from backend.select.prologue import thread_opening
from backend.select.selector import Patterns, Selector, hoist_constants
from backend.select.slices import RegisterSlices, Temporaries

PATTERNS = Patterns(
    CONDITIONS,
    LATER_OPCODES,
    SHORTCUTS,
    MACROS,
    PRODUCTS,
    ARITHMETIC,
    MOVES,
    LANES,
    BLOCKS,
    MEMORY,
    IMAGES,
    BRANCHES,
    THREAD,
)
# What a user may turn off: some patterns, and the folds that any pattern may apply to its operands.
OPTIONAL_PATTERNS: tuple[Callable[..., object], ...] = (
    *PATTERNS.optional,
    *(Selector.fold_immediates, fold_modifiers, fold_regions, hoist_constants),
)

Piece = list[Instruction | Label]


@dataclass(frozen=True, slots=True)
class Selection:
    """The code, and how it lines up with the GBE IR."""

    function: Function
    executable: Executable  # legal, once `legalize_regions` has run
    before_legalizing: Executable
    points: Mapping[Origin, Point]  # the instruction that each Gen instruction is at
    written: Set[Point]  # those whose results reach their slices
    slices: RegisterSlices
    temporaries: Temporaries


def select_instructions(
    function: Function, simd: int, patterns: Patterns, without: Collection[str]
) -> Selection:
    """Covers each block's DAG with named patterns.

    Needs GBE IR in its final form. Afterwards the code is Gen code on virtual registers and flags,
    with regions that may be illegal.
    """
    selector = Selector(function, simd, patterns, without)
    shared = shared_registers(function)
    pieces: list[tuple[Point, Piece]] = []
    written: set[Point] = set()
    for block in function.blocks:
        nodes = build_dag(block, shared)
        selector.block = block.label
        needed = (node for node in reversed(nodes) if node.is_needed)
        selected = [((block.label, node.position), _select(selector, node)) for node in needed]
        pieces += reversed(selected)
        written.update((block.label, node.position) for node in nodes if node.in_register)

    code: Piece = thread_opening(function, selector.payload, selector.new)
    points: dict[Origin, Point] = {}
    constants = selector.constants.moves()
    for label, own in itertools.groupby(pieces, key=lambda each: each[0][0]):
        completed = [(point, [*constants.get(point, ()), *piece]) for point, piece in own]
        for point, piece in [((label, 0), block_opening(selector, label)), *completed]:
            code += piece
            points |= {each.origin: point for each in instructions_of(piece)}
    targets = {target for each in instructions_of(code) for target in (each.jip, each.uip)}
    targets.add(SECOND_ENTRY)
    code = [item for item in code if isinstance(item, Instruction) or item in targets]
    interface = selector.payload.interface
    executable = Executable(
        tuple(code), interface, function.segments, function.pointers, target=function.target
    )
    return Selection(
        function, executable, executable, points, written, selector.slices, selector.new
    )


def _select(s: Selector, node: Node) -> Piece:
    s.select(node)
    if node.test:
        add_test(s, node, node.test)
    return s.code
