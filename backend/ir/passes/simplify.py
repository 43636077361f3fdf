"""Fold constants, drop what has no effect, and remove what that leaves dead."""

from backend.ir.function import Function
from backend.ir.passes.dead_code import remove_dead_code
from backend.ir.passes.extensions import EXTENSIONS
from backend.ir.passes.identities import IDENTITIES
from backend.ir.rewriter import Rewriter, Rules

SIMPLIFICATIONS = Rules(IDENTITIES, EXTENSIONS)


def simplify(function: Function) -> Function:
    return remove_dead_code(Rewriter(function, SIMPLIFICATIONS).rewrite())
