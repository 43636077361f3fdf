"""One sentence on each pass, LLVM's and ours."""

from backend.pipeline import PASSES

_STEPS = {
    "clang": "emits LLVM IR from the source, with every variable still in memory",
    "llvm": "reads the file's LLVM IR",
    "inline_calls": "puts each function that is still called, builtins too, in place of its call",
    "translate": "turns LLVM IR into GBE IR, with a register for each element of a vector",
    "read": "reads the file's GBE IR",
}
_LLVM = {
    "ADCE": "removes all code that no result depends on, whole loops included",
    "AggressiveInstCombine": "finds long idioms, such as a rotation or a bit count",
    "AlignmentFromAssumptions": "raises the alignment of accesses where an assumption proves it",
    "AlwaysInliner Inliner": "puts a function's body in place of its call",
    "Annotation2Metadata AnnotationRemarks": "handles annotations, which change no code",
    "AssignmentTracking": "keeps the debug information on assignments",
    "BDCE": "removes the computation of bits that nothing reads",
    "CalledValuePropagation": "works out where calls through pointers may go",
    "CallSiteSplitting": "copies a call into the branches that know more of its arguments",
    "CGProfile MemProfRemoveInfo": "serves builds that are guided by a profile",
    "AllocToken EntryExitInstrumenter": "adds instrumentation, in builds that ask for it",
    "ConstantMerge": "merges equal constant tables",
    "ConstraintElimination": "decides comparisons from the conditions of earlier branches",
    "CoroAnnotationElide CoroCleanup CoroEarly CoroElide CoroSplit": (
        "serves coroutines, which OpenCL C does not have"
    ),
    "CorrelatedValuePropagation": "simplifies operations from the ranges of their operands",
    "DeadArgumentElimination": "removes the parameters that a function never reads",
    "DivRemPairs": "lets a quotient and a remainder of the same numbers share their work",
    "DropUnnecessaryAssumes": "removes the assumptions that no later pass can use",
    "DSE": "removes stores that are overwritten before anything reads them",
    "EarlyCSE": "reuses a value that was just computed or loaded",
    "EliminateAvailableExternally": "drops the bodies that were kept only for inlining",
    "Float2Int": "computes in integers what floats would give exactly",
    "ForceFunctionAttrs": "sets the function attributes that options ask for",
    "GlobalDCE": "removes the functions and tables that nothing uses",
    "GlobalOpt": "turns globals that never change into constants",
    "GVN": "finds equal values and loads across branches, and computes each once",
    "IndVarSimplify": "rewrites a loop's counters and its exit test in a simple form",
    "InferAlignment": "marks each access with the alignment that can be proved",
    "InferFunctionAttrs PostOrderFunctionAttrs ReversePostOrderFunctionAttrs": (
        "notes facts about functions, such as that one reads no memory"
    ),
    "InjectTLIMappings": "notes the vector forms of library functions",
    "InstCombine": "rewrites a few instructions at a time into simpler or standard ones",
    "InstSimplify LoopInstSimplify": "replaces an instruction by a value that already exists",
    "InvalidateAnalysisPass RequireAnalysisPass RecomputeGlobalsAA": (
        "refreshes what LLVM knows of the code, and changes none of it"
    ),
    "IPSCCP": "carries constants across calls, and removes the branches that they decide",
    "JumpThreading": "skips a branch on the paths where its outcome is known",
    "LCSSA": "passes each value that leaves a loop through a phi, for later passes",
    "LibCallsShrinkWrap": "guards library calls that are made only for their error code",
    "LICM": "moves what is the same in every round out of its loop",
    "LoopDeletion": "removes loops that have no effect",
    "LoopDistribute": "splits a loop, so that a part of it can be vectorised",
    "LoopFullUnroll": "replaces a short loop of known length by copies of its body",
    "LoopIdiomRecognize": "replaces a loop that fills or copies memory by one operation",
    "LoopLoadElimination": "hands a stored value to the next round, in place of loading it",
    "LoopRotate": "moves a loop's test to its end, so that a round takes one branch",
    "LoopSimplify": "gives each loop one way in and one way back, for later passes",
    "LoopSimplifyCFG": "merges and removes blocks inside loops",
    "LoopSink": "moves code back into the rarely run parts of a loop",
    "LoopUnroll": "repeats a loop's body, so that it takes fewer rounds or none",
    "LoopVectorize": "does several rounds of a loop at once, in vectors",
    "LowerConstantIntrinsics": "answers the questions that are due at compile time",
    "LowerExpectIntrinsic": "turns __builtin_expect into weights on branches",
    "MemCpyOpt": "removes and merges copies of memory",
    "MergedLoadStoreMotion": "merges the stores that both sides of a branch make",
    "MoveAutoInit": "moves an automatic initialisation to where it is needed",
    "OpenMPOpt OpenMPOptCGSCC": "serves OpenMP, which OpenCL C does not have",
    "Promote": "moves simple variables from memory into values",
    "Reassociate": "reorders sums and products, so that constants and shared parts meet",
    "RelLookupTableConverter": "turns tables of pointers into tables of offsets",
    "SCCP": "carries constants through the code, and removes the branches that they decide",
    "SimpleLoopUnswitch": "moves a branch that is the same in every round out of its loop",
    "SimplifyCFG": "merges blocks, and turns small branches into selects",
    "SLPVectorizer": "joins like operations on neighbouring values into vectors",
    "SpeculativeExecution": "moves cheap instructions out of branches",
    "SROA": "moves variables, structs and small arrays from memory into values",
    "TailCallElim": "marks the calls that need nothing of their caller's stack",
    "VectorCombine": "simplifies the packing and unpacking of vectors",
    "WarnMissedTransformations": "warns of a loop pragma that could not be followed",
}
_SUMMARIES = {
    **{name: summary for names, summary in _LLVM.items() for name in names.split()},
    **_STEPS,
    **{each.name: each.summary for each in PASSES},
}


def summary_of(name: str) -> str:
    """A newer clang may run passes that are not known here."""
    summary = _SUMMARIES.get(name.partition("<")[0], "is one of LLVM's passes")
    return f"{name} {summary}."
