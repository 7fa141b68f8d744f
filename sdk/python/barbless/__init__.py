"""Write a barbless action in Python: subclass `Action`, and set `Handler = export(YourAction())`.

Each event gets a fresh instance. Import modules at the top of a file, since only those are built in.
What an action prints goes to the hook log.
"""

import codecs
import json
import traceback
from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Generic, TypeVar

from componentize_py_types import Err
from wit_world import exports
from wit_world.imports import desktop, process, secrets, state, types, web
from wit_world.imports import output as tool_output
from wit_world.imports.shell import Command
from wit_world.imports.types import Event, ToolKind, Verdict

__all__ = [
    "Action",
    "Command",
    "Err",
    "Event",
    "ToolKind",
    "Verdict",
    "approve",
    "ask",
    "commands",
    "context",
    "desktop",
    "export",
    "output",
    "pass_",
    "process",
    "refuse",
    "rewrite",
    "secrets",
    "state",
    "tool_output",
    "web",
]

# Python loads a codec on its first use, and by then it has no files to load it from.
for _codec in ("utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "ascii", "latin-1", "cp1252", "idna"):
    codecs.lookup(_codec)

Settings = TypeVar("Settings")
T = TypeVar("T")


class Action(ABC, Generic[Settings]):
    """The `do` of a hook. `Settings` is its `with`: a dict that the host has checked against the manifest's schema."""

    def check(self, settings: Settings) -> None:
        """Raises if the settings are wrong, when the hook is loaded rather than when it fires."""

    @abstractmethod
    def handle(self, event: Event, settings: Settings) -> Verdict:
        """Answers one event. What it raises is what the user sees as the hook's failure."""


def export(action: Action[Settings]) -> type[exports.Handler]:
    """Makes the component's export, which must be called `Handler`."""

    def answer(event: Event, settings: str) -> Verdict:
        verdict = action.handle(event, json.loads(settings))
        if not isinstance(verdict, Verdict):
            raise TypeError("handle returned no verdict; end it with `return pass_()`")
        return verdict

    class Handler(exports.Handler):
        def check(self, settings: str) -> None:
            _explained(lambda: action.check(json.loads(settings)))

        def handle(self, event: Event, settings: str) -> Verdict:
            return _explained(lambda: answer(event, settings))

    return Handler


def _explained(job: Callable[[], T]) -> T:
    """The bindings take an `Err` for the call's error, and any other exception for a crash."""
    try:
        return job()
    except Err:
        raise
    except Exception as error:
        # The plugin's own folder is the first on the path, which the builder calls /0.
        frames = list(traceback.walk_tb(error.__traceback__))
        frame, line = ([found for found in frames if found[0].f_code.co_filename.startswith("/0/")] or frames)[-1]
        file = frame.f_code.co_filename.rpartition("/")[2]
        raise Err(f"{type(error).__name__}: {error} ({file}, line {line})") from None


def pass_() -> Verdict:
    """No opinion."""
    return Verdict(types.Decision_Pass(), None, None, None)


def approve(reason: str) -> Verdict:
    """Run the tool without asking the user. Needs `approve`."""
    return Verdict(types.Decision_Approve(reason), None, None, None)


def ask(reason: str) -> Verdict:
    """Ask the user first. An agent that cannot ask is refused."""
    return Verdict(types.Decision_Ask(reason), None, None, None)


def refuse(reason: str) -> Verdict:
    """Stop the agent, and tell it why."""
    return Verdict(types.Decision_Refuse(reason), None, None, None)


def rewrite(command: str) -> Verdict:
    """Run this shell line instead. Needs `rewrite`."""
    return Verdict(types.Decision_Pass(), command, None, None)


def context(text: str) -> Verdict:
    """Tell the model something. Needs `context`."""
    return Verdict(types.Decision_Pass(), None, text, None)


def output(text: str) -> Verdict:
    """Replace the tool's output. Needs `output`."""
    return Verdict(types.Decision_Pass(), None, None, text)


def commands(event: Event) -> list[Command]:
    """Every command that the event's shell line would run."""
    return event.tool.script.commands if event.tool and event.tool.script else []
