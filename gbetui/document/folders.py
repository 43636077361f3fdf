"""Naming files without their absolute folders, since screens and pages get shared."""

import os
import re
from collections.abc import Iterable
from pathlib import PurePath


def folders_of(paths: Iterable[str]) -> list[str]:
    """The outermost absolute folders of those files. What lies under one keeps its subfolders."""
    found = {PurePath(path).parent for path in paths if os.path.isabs(path)}
    found = {folder for folder in found if folder.name}  # not the root
    return [str(folder) for folder in found if found.isdisjoint(folder.parents)]


def without_folders(text: str, folders: Iterable[str]) -> str:
    for folder in folders:
        text = re.sub(r"(?<![\w./])" + re.escape(folder + os.sep), "", text)
    return text


def shareable_options(options: Iterable[str], folders: Iterable[str]) -> list[str]:
    """Build options, in which an absolute folder of includes keeps only its last name."""
    known = [*folders]
    words = []
    for option in options:
        flag = "-I" if option.startswith("-I") else ""
        value = without_folders(option.removeprefix(flag), known)
        words.append(flag + (f"…/{PurePath(value).name}" if os.path.isabs(value) else value))
    return words
