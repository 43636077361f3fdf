"""What applies on the main screen now, and which of it the footer offers."""

from gbetui.app.controllers.device import DeviceController
from gbetui.app.controllers.files import FilesController
from gbetui.app.dispatcher import Hint
from gbetui.app.top_line import Mode
from gbetui.document.settings import Stage
from gbetui.model.keymap import Need
from gbetui.model.workspace import Workspace

_STAGE = Hint("neighbour(1)", "stage", "1-6")
_WHY = Hint("inspect('WHY')", "why")
_RUN = Hint("run", "run")
_DEBUG = Hint("debug", "debug")
_EDIT = Hint("open_editor", "edit")
_FIND = Hint("search", "find")
_FINDING = Hint("next_finding(1)", "finding")
_WRITER = Hint("debug_writer", "who wrote")
_HOTTEST = Hint("search_again(1)", "hottest")
_PROFILE = Hint("profile", "profile")
_STEPPING = (
    Hint("step(1)", "step"),
    Hint("step(-1)", "back"),
    Hint("resume(1)", "continue"),
    Hint("who_wrote", "who wrote"),
    Hint("breakpoint", "break"),
    Hint("next_inspector", "inspector"),
)


def situation_of(
    workspace: Workspace, files: FilesController, device: DeviceController, mode: Mode | None
) -> Need:
    explorer = workspace.explorer
    if explorer is None:
        return Need.NOTHING
    facts = {
        Need.CODE: explorer.unit and not explorer.error,
        Need.BUILT: explorer.document.kind.is_compiled,
        Need.COMPILED: explorer.is_compiled,
        Need.KERNELS: len(explorer.document.units) > 1,
        Need.ERROR: explorer.error or files.status_line(),
        Need.FINDINGS: explorer.findings,
        Need.WAITS: explorer.target.has_scoreboard,
        Need.COUNTS: workspace.margins.costs,
        Need.DIFFERENCE: device.shows_differences,
        Need.DEBUGGER: mode is Mode.DEBUG,
        Need.OTHER_MODE: mode in (Mode.DEBUG, Mode.LEARN),
    }
    return Need.FILE | Need.among(facts)


def hints_of(situation: Need, workspace: Workspace, lesson: list[Hint]) -> list[Hint]:
    """A narrow screen loses the later ones."""
    findings = [_FINDING] if Need.FINDINGS in situation else []
    explorer = workspace.explorer
    if explorer is None:
        return []
    if Need.DEBUGGER in situation:
        return [*_STEPPING, *findings]
    if Need.ERROR in situation:
        from gbetui.document.model import FileKind  # too heavy for the first frame

        document = explorer.document
        is_assembly = document.kind is FileKind.ASSEMBLY and document.path in document.sources
        mend = [Hint("playground", "mend")] if is_assembly else []
        other = [Hint("switch_compiler", "other compiler")] if document.can_use_ocloc else []
        edit_there = Hint("open_editor", "edit at the error")
        return [*mend, edit_there, Hint("reload", "reload"), _STAGE, *other]
    if lesson:
        return [*lesson, _STAGE, _RUN, Hint("reference", "explain")]
    if Need.DIFFERENCE in situation:
        return [Hint("next_finding(1)", "difference"), _WRITER, _STAGE, _RUN, _DEBUG]
    hottest = _PROFILE if workspace.pattern else _HOTTEST
    if workspace.layout.shows_profile and (costs := workspace.margins.costs):
        advice = [Hint("next_advice", "advice")] if costs.profile.advice else []
        views = Hint("next_inspector", "next view")
        return [hottest, *advice, views, *findings, _STAGE, Hint("arguments", "launch"), _EDIT]
    focus = explorer.focus(Stage.REGS)
    if focus and explorer.unit and any(each in explorer.unit.findings for each in focus.findings):
        findings.insert(0, Hint("playground", "mend"))
        if any(each.other_instruction is not None for each in focus.findings):
            findings.append(Hint("awaited", "other instruction"))
    elif Need.COUNTS in situation:
        findings += [hottest, _WRITER]
    document = explorer.document
    edit = [] if all(map(document.is_disassembled, document.sources)) else [_EDIT]
    if focus and focus.findings:
        return [*findings, *edit, _STAGE, _WHY, _RUN, _DEBUG, _FIND]
    profile = [] if hottest in findings else [_PROFILE]
    return [*findings, _STAGE, _WHY, _RUN, _DEBUG, *edit, _FIND, *profile]
