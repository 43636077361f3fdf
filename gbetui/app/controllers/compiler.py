"""Compiling the kernel another way, and the screens that look into its build."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING

from backend.base.errors import Error
from gbetui.app.controllers.base import Context, Controller
from gbetui.app.controllers.debug import DebugController
from gbetui.app.controllers.files import FilesController
from gbetui.app.palette import path_picker
from gbetui.document.settings import (
    OCLOC,
    OWN_COMPILER,
    Stage,
    join_options,
    pass_names,
    split_options,
    with_compiler,
)
from gbetui.model.keys import keys_for
from gbetui.views.picker import Choice, Picker, checkbox
from gbetui.views.prompt import Prompt

if TYPE_CHECKING:
    from backend.diagnose.verdict import Cited
    from gbetui.model.bisection import Bisection
    from gbetui.model.builds import BuildSpecs

_FIXED_WIDTH = "Only a kernel that is compiled here can change its width."
_ALL_ON = "all on"  # no pass or pattern has a space in its name


class CompilerController(Controller):
    def __init__(
        self,
        context: Context,
        files: FilesController,
        debug: DebugController,
        is_in_lesson: Callable[[], bool],
    ) -> None:
        super().__init__(context)
        self._files = files
        self._debug = debug
        self._is_in_lesson = is_in_lesson

    # Other settings

    def action_switch_compiler(self) -> str | None:
        document = self.explorer.document
        if not (document.can_use_ocloc or document.is_by_ocloc):
            return "ocloc compiles only OpenCL C and SPIR-V."
        if self._is_in_lesson():
            leave = f"{keys_for('lessons')} lets you leave it"
            return f"This lesson was written for gbetui's compiler; {leave}."
        other = OWN_COMPILER if document.is_by_ocloc else OCLOC
        self._files.compile_again(with_compiler(document.settings, other))
        return None

    def action_switch_width(self) -> str | None:
        """Between the target's two narrowest. From an error, back to the compiler's choice."""
        explorer = self.explorer
        if not explorer.document.kind.is_compiled:
            return _FIXED_WIDTH
        settings = explorer.document.settings
        widths = sorted(explorer.target.simd_widths)[:2]
        if explorer.unit is None or (explorer.error and settings.simd):
            self._files.compile_again(settings._replace(simd=None))
        elif others := [each for each in widths if each != explorer.unit.build.simd]:
            self._files.compile_again(settings._replace(simd=others[-1]))
        else:
            return f"{explorer.target.name} has only SIMD{widths[0]}."
        return None

    def action_pick_width(self) -> str | None:
        def choose(width: str) -> None:
            self._files.compile_again(settings._replace(simd=int(width) if width else None))

        if not self.explorer.document.kind.is_compiled:
            return _FIXED_WIDTH
        settings = self.explorer.document.settings
        widths = sorted(self.explorer.target.simd_widths)
        choices = [Choice(str(n), f"SIMD{n}", f"{n} work-items a thread") for n in widths]
        choices.append(Choice("", "auto", "the compiler's choice"))
        self.ask(Picker("SIMD widths", choices, str(settings.simd or "")), choose)
        return None

    def action_pick_target(self) -> str | None:
        def choose(name: str) -> None:
            self._files.compile_again(with_target(document.settings, name or None))

        from gbetui.document.targets import target_offers, with_target

        document = self.explorer.document
        if self._is_in_lesson() and self.explorer.is_compiled:
            leave = f"{keys_for('lessons')} lets you leave it"
            return f"This lesson was written for {document.target.name}; {leave}."
        choices = [Choice(name, name, about) for name, about in target_offers(document).items()]
        auto = "the file's own, or else the default; in a run on a GPU, that GPU's"
        choices.append(Choice("", "auto", auto))
        self.ask(Picker("Targets", choices, self.explorer.target.name), choose)
        return None

    def action_build_options(self) -> str | None:
        def build(text: str) -> None:
            self._files.compile_again(settings._replace(options=split_options(text)))

        if not self.explorer.document.kind.is_compiled:
            return "Only a kernel that is compiled here has build options."
        settings = self.explorer.document.settings
        hint = "such as -cl-mad-enable, -cl-opt-disable or -DN=4"
        self.ask(
            Prompt("Build options", hint, join_options(settings.options), split_options), build
        )
        return None

    def action_link_source(self) -> str | None:
        """Choosing one that is linked takes it out."""

        def link(path: str) -> None:
            others = tuple(each for each in settings.linked if not is_same_file(each, path))
            linked = (*others, path) if others == settings.linked else others
            self._files.compile_again(settings._replace(linked=linked))

        from gbetui.document.model import LANGUAGES, FileKind
        from gbetui.run.outputs import is_same_file

        document = self.explorer.document
        settings = document.settings
        if document.kind not in (*LANGUAGES, FileKind.LINKED):
            return "Only OpenCL C, SPIR-V and LLVM IR can be linked."
        self.ask(path_picker("Link a source, or take one out"), link)
        return None

    def action_pick_fault(self) -> str | None:
        def replay(name: str) -> None:
            self._files.compile_again(settings._replace(fault=name or None))

        if not self.explorer.is_compiled:
            return "A fault is replayed in the compiler, and this code was not compiled here."
        from backend.diagnose.faults import FAULTS

        settings = self.explorer.document.settings
        target = self.explorer.document.target
        choices = [Choice(name, name, each.description_on(target)) for name, each in FAULTS.items()]
        choices.insert(0, Choice("", "none", "the compiler as it is"))
        self.ask(Picker("Faults", choices, settings.fault), replay)
        return None

    def action_pick_passes(self) -> str | None:
        if not self.explorer.is_compiled:
            return "Only a kernel that is compiled here has passes to turn off."
        self._offer_optional(self.explorer.document.settings.without)
        return None

    def _offer_optional(self, without: tuple[str, ...], current: str | None = None) -> None:
        """Each choice is compiled at once, and the list stays open for the next."""
        from backend.pipeline import ALL_OPTIONAL, optional_passes

        def choose(value: str) -> None:
            if value in (_ALL_ON, ALL_OPTIONAL):
                names: tuple[str, ...] = () if value == _ALL_ON else (ALL_OPTIONAL,)
            else:
                names = pass_names(off ^ {value})
            self._files.compile_again(self.explorer.document.settings._replace(without=names))
            self._offer_optional(names, value)

        # A name that the compiler refused is dropped, so that the list can mend that error.
        off = {name for name in optional_passes() if name in without or ALL_OPTIONAL in without}
        choices = [
            Choice(_ALL_ON, "All on", "the compiler as it is"),
            Choice(ALL_OPTIONAL, "All off", "only what it takes to get right code"),
        ]
        for name, summary in optional_passes().items():
            choices.append(checkbox(name, summary, is_ticked=name not in off))
        self.ask(Picker("Optional passes and patterns", choices, current), choose)

    # Other screens

    def action_passes(self) -> str | None:
        explorer = self.explorer
        if not (explorer.is_compiled and explorer.unit):
            return "Only a kernel that is compiled here has passes."
        from gbetui.app.screens.passes import PassesScreen

        stage = Stage.LLVM if explorer.stage is Stage.SOURCE else explorer.stage
        listing = explorer.listings.get(stage)
        chosen = [listing.origins[row] for row in explorer.rows_at_cursor(stage)] if listing else []
        screen = PassesScreen(explorer.document, explorer.unit, filter(None, chosen))
        self.screen.app.push_screen(screen)
        return None

    def action_bisect(self) -> str | None:
        def go_to(bisection: Bisection, cited: Cited) -> None:
            self.screen.respond(partial(self._go_to_cited, bisection, cited))

        if obstacle := self.obstacle():
            return obstacle
        if not self.explorer.is_compiled:
            return "Only a kernel that is compiled here has passes to bisect."
        from gbetui.app.screens.bisect import BisectScreen

        keep = partial(setattr, self.workspace, "bisection")
        spec = self.simulation.spec
        screen = BisectScreen(self.explorer.document, self.unit, spec, keep, go_to)
        self.screen.app.push_screen(screen)
        return None

    def _go_to_cited(self, bisection: Bisection, cited: Cited) -> str:
        from gbetui.model.bisection import row_of

        if self.explorer.unit is not bisection.unit:
            return "The kernel has changed since it was bisected."
        if (place := row_of(self.explorer, bisection.unit.build, cited)) is None:
            return "No stage shows that instruction any more."
        self.layout.hidden.discard(place[0])
        self.layout.zooms_inspector = False
        self.explorer.unfold_to(*place)
        return bisection.reminder(cited)

    def action_playground(self) -> str | None:
        explorer = self.explorer
        from gbetui.app.screens.playground import Playground
        from gbetui.model.playground.draft import draft_of

        unit = explorer.unit
        focus = explorer.focus(Stage.REGS)
        try:
            draft = draft_of(explorer.document, unit, focus.position if focus else 0)
        except Error as error:
            return f"There is no code to edit: {error.message}"
        if self._is_in_lesson():  # its file is the teacher's
            draft = draft._replace(is_own_file=False)
        target = explorer.target.name
        self.screen.app.push_screen(Playground(draft, self.simulation.spec, target))
        return None

    def action_compare(self) -> str | None:
        """If one compiler refuses the kernel, what there is to see is the other's side."""

        def show(specs: BuildSpecs) -> None:
            name = unit.name if unit else None
            self.screen.app.push_screen(Compare(*specs, name, start.spec, self.simulation.spec))

        self._debug.close()
        document = self.explorer.document
        unit = self.explorer.unit
        is_built = unit is not None and not self.explorer.error
        if not (is_built or (document.can_use_ocloc and document.data)):
            return "There is no build to compare. Mend the error first."
        from gbetui.app.screens.compare import Compare
        from gbetui.app.screens.compare_offers import choose_specs
        from gbetui.model.offers import Start, with_ocloc

        simd = unit.build.simd if unit else None
        start = Start(document, document.settings, simd, self._files.before_save)
        if is_built:
            choose_specs(self.screen, start, show)
        else:
            show(with_ocloc(start.spec))
        return None
