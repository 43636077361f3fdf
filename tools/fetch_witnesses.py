"""Fetches Debian unstable's ocloc, iga64 and OpenCL driver, the witnesses for Xe-LPG and Xe2.

    python tools/fetch_witnesses.py [FOLDER]

The packages come through the Debian mirror that apt already uses, and apt checks their signatures.
They are unpacked into FOLDER with the C library that they need. Nothing is installed, and root is
not needed. FOLDER is $GBETUI_WITNESSES, or else .venv/witnesses: the tests look there.
"""

import os
import pwd
import shlex
import shutil
import subprocess
import tempfile
from pathlib import Path

import click

DEFAULT_FOLDER = Path(__file__).resolve().parents[1] / ".venv" / "witnesses"

_PACKAGES = ("intel-ocloc", "intel-opencl-icd", "libigc2", "libigdfcl2", "libigc2-tools")
_PROGRAMS = ("ocloc", "iga64")
_KEYRING = Path("/usr/share/keyrings/debian-archive-keyring.gpg")
_LIBRARIES = "usr/lib/x86_64-linux-gnu"

# Read after the system's configuration, so that its proxy holds and its hooks and state do not.
_APT_CONFIGURATION = """
#clear APT::Update::Pre-Invoke;
#clear APT::Update::Post-Invoke;
#clear APT::Update::Post-Invoke-Success;
#clear APT::Default-Release;
#clear APT::Architectures;
APT::Architecture "amd64";
APT::Install-Recommends "false";
APT::Sandbox::User "{user}";
Acquire::Languages "none";
Dir::Cache "{state}";
Dir::Log "{state}";
Dir::State "{state}";
Dir::State::status "{state}/status";
Dir::Etc::SourceList "{state}/sources.list";
Dir::Etc::SourceParts "{state}/empty";
Dir::Etc::Preferences "{state}/status";
Dir::Etc::PreferencesParts "{state}/empty";
"""

_LAUNCHER = """#!/bin/sh
root="$(dirname "$(readlink -f "$0")")/../root"
exec "$root/{libraries}/ld-linux-x86-64.so.2" --library-path "$root/{libraries}" \\
    {program} "$@"
"""


def _run(*command: str | Path) -> str:
    try:
        process = subprocess.run(command, capture_output=True, text=True)
    except OSError as error:
        raise click.ClickException(f"cannot start {command[0]}: {error.strerror}") from None
    if process.returncode:
        raise click.ClickException(f"{command[0]} failed:\n{process.stdout}{process.stderr}")
    return process.stdout


def _mirror() -> str:
    filters = ("Origin: Debian", "Label: Debian")
    mirrors = _run("apt-get", "indextargets", "--format", "$(REPO_URI)", *filters).split()
    if not mirrors:
        raise click.ClickException("apt knows no Debian mirror; has `apt-get update` been run?")
    return mirrors[0]


def _download(state: Path) -> list[Path]:
    """With an empty list of installed packages, apt fetches every dependency too."""
    for name in ("empty", "lists/partial", "archives/partial"):
        (state / name).mkdir(parents=True)
    (state / "status").touch()
    (state / "sources.list").write_text(f"deb [signed-by={_KEYRING}] {_mirror()} unstable main\n")
    user = pwd.getpwuid(os.getuid()).pw_name
    (state / "apt.conf").write_text(_APT_CONFIGURATION.format(state=state, user=user))
    apt: list[str | Path] = ["apt-get", "--config-file", state / "apt.conf"]
    _run(*apt, "update", "--error-on=any")
    _run(*apt, "install", "--download-only", "--yes", *_PACKAGES)
    return sorted((state / "archives").glob("*.deb"))


def _program(name: str, root: Path) -> str:
    """As a launcher names it. ocloc's file has its version in the name."""
    found = [path for path in sorted((root / "usr/bin").glob(f"{name}*")) if path.is_file()]
    if not found:
        raise click.ClickException(f"the packages no longer hold {name}")
    return '"$root/"' + shlex.quote(str(found[0].relative_to(root)))


def _write_launcher(name: str, program: str, folder: Path) -> None:
    launcher = folder / "bin" / name
    launcher.write_text(_LAUNCHER.format(libraries=_LIBRARIES, program=program))
    launcher.chmod(0o755)


@click.command(help=__doc__)
@click.argument(
    "folder", type=click.Path(path_type=Path), envvar="GBETUI_WITNESSES", default=DEFAULT_FOLDER
)
def main(folder: Path) -> None:
    if folder.exists():
        raise click.ClickException(f"{folder} exists; remove it to fetch again")
    folder.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=folder.parent.resolve()) as work:
        unpacked = Path(work, "unpacked")
        (unpacked / "bin").mkdir(parents=True)
        for package in _download(Path(work, "apt")):
            _run("dpkg-deb", "--extract", package, unpacked / "root")
            if package.name.split("_")[0] in _PACKAGES:
                print(package.stem)
        for name in _PROGRAMS:
            _write_launcher(name, _program(name, unpacked / "root"), unpacked)
        _write_launcher("with-libraries", "", unpacked)  # runs a program that loads the driver
        shutil.move(unpacked, folder)
    print(f"The witnesses are in {folder / 'bin'}")


if __name__ == "__main__":
    main()
