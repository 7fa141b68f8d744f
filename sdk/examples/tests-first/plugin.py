"""Refuses to end a turn in which files were edited, until the tests were run.

The host lets a turn end after three refusals in a row, so this cannot keep an agent going for ever.
"""

from fnmatch import fnmatch
from typing import TypedDict

from barbless import Action, Command, Event, ToolKind, Verdict, commands, export, pass_, refuse, state

UNTESTED = "untested"

Settings = TypedDict("Settings", {"commands": list[str], "except": list[str]})


def begins_with(command: Command, leading: str) -> bool:
    wanted = leading.split()
    as_written = [word.text for word in command.words]
    return wanted in (command.plain[: len(wanted)], as_written[: len(wanted)])


class TestsFirst(Action[Settings]):
    def handle(self, event: Event, settings: Settings) -> Verdict:
        if event.name == "turn.end":
            file = state.get(UNTESTED)
            return refuse(f"You edited {file} and have not run the tests since. Run them.") if file else pass_()

        if any(begins_with(command, test) for command in commands(event) for test in settings["commands"]):
            state.remove(UNTESTED)
        elif event.name == "tool.after" and event.tool and event.tool.kind == ToolKind.EDIT:
            inside = event.project.root + "/"
            for path in event.tool.files:
                if path.startswith(inside) and not any(fnmatch(path, glob) for glob in settings["except"]):
                    state.set(UNTESTED, path.removeprefix(inside))
        return pass_()


Handler = export(TestsFirst())
