"""A screen's commands and their keys. The menu, the palette, the help and the footer read it."""

from collections.abc import Iterable, Mapping
from enum import Flag, auto
from typing import NamedTuple

MENU = "space"  # in the tables, the first key of all that is in the menu
_KEY_NAMES = {"up": "↑", "down": "↓", "left": "←", "right": "→"}
_KEY_NAMES |= {"pageup": "pgup", "pagedown": "pgdn", "escape": "esc"}


class Need(Flag):
    """What must hold for a command to be offered."""

    NOTHING = 0
    FILE = auto()
    CODE = auto()  # a kernel with no error
    BUILT = auto()  # the file is source, for our compiler or for ocloc
    COMPILED = auto()  # our compiler builds it
    KERNELS = auto()  # it has several
    ERROR = auto()
    FINDINGS = auto()
    WAITS = auto()  # the target has a software scoreboard
    COUNTS = auto()  # of a run
    DIFFERENCE = auto()  # between two results, with a writer to go to
    DEBUGGER = auto()
    LAUNCHES = auto()  # a folder's list has been shown
    PAUSED = auto()  # a program waits for the app to end
    OTHER_MODE = auto()  # the main screen shows the debugger or a lesson

    @classmethod
    def among(cls, facts: Mapping["Need", object]) -> "Need":
        """Those whose fact is true."""
        return cls(sum(need.value for need, holds in facts.items() if holds))


class Action(NamedTuple):
    keys: str  # as Textual names them: "down|j" is either key, "space g" one after the other
    call: str  # "move(1)" runs `action_move(1)`
    label: str  # for the menu and the help, where equal labels share a line
    description: str = ""  # for the palette, if the label is too short there
    needs: Need = Need.NOTHING

    @property
    def sequences(self) -> list[str]:
        """The first is the one to teach."""
        return self.keys.split("|") if self.keys else []


class MenuItem(NamedTuple):
    key: str
    label: str
    call: str
    is_group: bool = False


def shown_key(key: str) -> str:
    return "+".join(_KEY_NAMES.get(part, part) for part in key.split("+"))


class KeyMap:
    """`groups` has the title of each second level of the menu, by its key."""

    def __init__(self, actions: Iterable[Action], groups: Mapping[str, str]) -> None:
        self.actions = tuple(actions)
        self.groups = groups
        self.by_call = {each.call: each for each in self.actions}
        self.by_keys = {keys: each for each in self.actions for keys in each.sequences}

    def sequence(self, call: str) -> list[str]:
        """The keys to press, as Textual names them. None if only the palette has the call."""
        sequences = self.by_call[call].sequences
        keys = sequences[0].split() if sequences else []
        if keys[1:]:
            keys[0] = self.by_call["menu"].sequences[0]  # where space is text, another key opens it
        return keys

    def keys_for(self, call: str) -> str:
        """How a text names them, such as "space g"."""
        return " ".join(map(shown_key, self.sequence(call)))

    def call_of(self, keys: str, situation: Need) -> str | None:
        """A command that does not apply says why. The debugger's would start it, so are held."""
        action = self.by_keys.get(keys)
        if action and Need.DEBUGGER in action.needs & ~situation:
            return "point_to_debugger"
        return action.call if action else None

    def offered(self, situation: Need) -> list[Action]:
        return [each for each in self.actions if each.needs in situation]

    def menu(self, path: str, situation: Need) -> list[MenuItem]:
        """The choices after the keys of `path`: commands first, then groups."""
        commands = []
        groups = set()
        for action in self.offered(situation):
            for keys in action.sequences:
                if keys.startswith(f"{path} "):
                    key, *deeper = keys.removeprefix(path).split()
                    if deeper:
                        groups.add(key)
                    else:
                        commands.append(MenuItem(key, action.label, action.call))
        return commands + [
            MenuItem(key, title, f"menu({key!r})", is_group=True)
            for key, title in self.groups.items()
            if key in groups
        ]
