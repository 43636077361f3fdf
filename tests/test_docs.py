"""The docs name only what exists, and the recipes in them work."""

import re
import shutil
import zlib
from functools import cache

import click
import pytest

from backend.ir.opcodes import Opcode
from backend.ir.parser import parse_functions
from backend.ir.passes import simplify
from backend.isa.rules.analysis import InstructionInfo
from backend.isa.rules.families import channels
from backend.isa.rules.rule import RuleFamily
from backend.isa.targets import GEN9
from backend.select.patterns import arithmetic
from backend.select.selection import PATTERNS
from backend.select.selector import Patterns
from gbetui import compile
from gbetui.app.controllers.base import Context
from gbetui.cli.commands import commands
from gbetui.document.opening import open_file
from gbetui.document.settings import Settings
from gbetui.model.explorer import Explorer
from gbetui.model.lessons.format import read_lesson
from gbetui.model.lessons.solver import solve_step
from gbetui.model.sheet import Viewport
from gbetui.model.spans import text_of
from tests.app.driving import drives_app, opened
from tests.inputs import ROOT, sample
from tests.rules.vectors import parse

PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
ARCHITECTURE, EXTENDING = ROOT / "docs/architecture.md", ROOT / "docs/extending.md"
SAXPY = sample("saxpy.cl")
PATH = re.compile(r"(?<![\w/.])(?:backend|gbetui|tests|benchmarks|tools|sample_kernels)/[\w/.*-]*")
FENCED = re.compile(r"^```\w*\n(.*?)^```$", re.MULTILINE | re.DOTALL)


def prose(page):
    return FENCED.sub("", page.read_text())


def anchors(page):
    headings = re.findall(r"^#+ (.*)", prose(page), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", each.lower()).replace(" ", "-") for each in headings}


def broken_links(page):
    for file, anchor in re.findall(r"\]\((?!http)([\w./-]*)(?:#([\w-]+))?\)", prose(page)):
        target = page.parent / file if file else page
        if not target.exists() or (anchor and anchor not in anchors(target)):
            yield f"{file}#{anchor}"


def test_links_lead_to_pages_and_headings():
    assert [f"{page.name}: {each}" for page in PAGES for each in broken_links(page)] == []


def unknown_names(page):
    text = page.read_text()
    for path in PATH.findall(text):
        is_in_cache_folder = path.endswith((".bin", "gbetui/library/"))
        if not (is_in_cache_folder or any(ROOT.glob(path.rstrip("./")))):
            yield f"the path {path}"
    for module in re.findall(r"python -m ((?:tests|benchmarks)[\w.]*)", text):
        path = ROOT / module.replace(".", "/")
        if not (path.with_suffix(".py").exists() or (path / "__main__.py").exists()):
            yield f"the module {module}"
    for name, rest in re.findall(r"(?:^|`|\$ )gbetui ([a-z]+) ([^`#\n]*)", text, re.MULTILINE):
        if command := commands.get_command(click.Context(commands), name):
            known = {option for each in command.params for option in each.opts}
            yield from (f"{name} {o}" for o in re.findall(r"--[\w-]+", rest) if o not in known)


def test_paths_modules_and_options_exist():
    assert [f"{page.name}: {each}" for page in PAGES for each in unknown_names(page)] == []


def test_the_readme_leads_to_every_page():
    assert [page.name for page in PAGES[1:] if f"(docs/{page.name})" not in prose(PAGES[0])] == []


@cache
def defined_names():
    files = (
        file for folder in ("backend", "gbetui", "tests") for file in ROOT.glob(f"{folder}/**/*.py")
    )
    definition = re.compile(r"(?:def|class) (\w+)|^(\w+)(?::.*)? = ", re.MULTILINE)
    return {a or b for file in files for a, b in definition.findall(file.read_text())}


@pytest.mark.parametrize("page", [ARCHITECTURE, EXTENDING], ids=lambda page: page.name)
def test_the_names_in_the_guides_are_defined(page):
    assert {*re.findall(r"`(\w+)`", prose(page))} - defined_names() - {"None"} == set()


def test_the_architecture_has_every_package_and_every_controller():
    text = ARCHITECTURE.read_text()
    packages = [
        each.parent for top in ("backend", "gbetui") for each in ROOT.glob(f"{top}/*/__init__.py")
    ]
    assert [each for each in packages if f"`{each.relative_to(ROOT)}`" not in text] == []
    controllers = {each.stem for each in ROOT.glob("gbetui/app/controllers/[a-z]*.py")} - {"base"}
    assert [each for each in controllers if f"`{each.title()}Controller`" not in text] == []


@pytest.mark.parametrize(
    "page", ["README.md", "docs/python.md", "docs/stepping-api.md", "docs/profile.md"]
)
def test_the_python_examples_hold(page, monkeypatch):
    monkeypatch.chdir(ROOT)
    examples = re.findall(r"```python\n(.*?)```", (ROOT / page).read_text(), re.DOTALL)
    assert examples
    exec("\n".join(examples), {})


@pytest.mark.parametrize(
    ("page", "start", "name"),
    [("gbe-ir.md", ".version", "k.gbe"), ("assembly.md", "// gbetui listing", "k.asm")],
)
def test_the_example_of_a_format_opens_and_breaks_no_rule(page, start, name):
    examples = FENCED.findall((ROOT / "docs" / page).read_text())
    (text,) = (each for each in examples if each.startswith(start))
    (kernel,) = compile(text, name=name).kernels.values()
    assert kernel.parameters and not kernel.findings


def blocks(recipe):
    text = EXTENDING.read_text().partition(f"## Add a {recipe}\n")[2]
    return FENCED.findall(text)


def defined_by(code, **surroundings):
    exec(code, surroundings)
    return surroundings


def test_the_recipe_for_a_pattern(monkeypatch):
    code, shell, *_ = blocks("pattern")
    unregistered = {"ARITHMETIC": Patterns()}
    pattern = defined_by(code, **vars(arithmetic) | unregistered)["double_by_adding"]
    monkeypatch.setitem(PATTERNS.by_opcode, Opcode.MUL, [pattern, *PATTERNS.by_opcode[Opcode.MUL]])
    preconditions = PATTERNS.preconditions | unregistered["ARITHMETIC"].preconditions
    monkeypatch.setattr(PATTERNS, "preconditions", preconditions)
    assert re.search(r"add .*:df", compile(shell.split("'")[1])["k"].listing())


def test_the_recipe_for_a_pass():
    code, text, *_ = blocks("pass")
    transform = defined_by(code, **vars(simplify))["cancel_xors"]
    (function,) = parse_functions(text, "k.gbe", GEN9)
    store, _ = transform(function).instructions()
    assert store.data[0].bits == 0


def test_the_recipe_for_a_rule():
    code, vectors, *_ = blocks("rule")
    (rule,) = defined_by(code, **vars(channels) | {"FAMILY": RuleFamily("")})["FAMILY"].rules
    texts = [line.split(maxsplit=1)[1] for line in vectors.splitlines()[1:]]
    assert [any(rule.check(InstructionInfo(parse(text)[0], GEN9))) for text in texts] == [
        True,
        False,
    ]


def test_the_recipe_for_a_view():
    document = open_file(str(SAXPY), Settings())
    make = defined_by(blocks("view")[0])["opcodes_sheet"]
    sheet = make(Explorer(document, document.unit(None)), Viewport(80, 10))
    assert "    1 mad" in map(text_of, sheet.page)


@drives_app
async def test_the_recipe_for_a_command():
    controller = defined_by(blocks("command")[0])["DigestController"]
    async with opened(SAXPY) as user:
        main = user.main
        main.targets.append(controller(Context(main, main.workspace, main.board, main.simulation)))
        await main.perform("digest")
        await user.until(lambda: not user.is_busy)
        assert f"CRC-32 {zlib.crc32(user.explorer.unit.code):08x}" in user.lines[-1]


def test_the_recipe_for_a_lesson(tmp_path):
    shutil.copy(SAXPY, tmp_path)
    (tmp_path / "a.lesson").write_text(blocks("lesson")[0])
    steps = read_lesson(str(tmp_path / "a.lesson")).steps
    assert [dict(solve_step(step))["solution"][:3] for step in steps] == ["mul", "mad"]
