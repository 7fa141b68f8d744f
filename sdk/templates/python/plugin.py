"""A barbless action. plugin.json says when it runs and what it may do."""

from typing import TypedDict

from barbless import Action, Event, Verdict, commands, export, pass_, refuse


class Settings(TypedDict):
    """The hook's `with`, as plugin.json describes it."""

    programs: list[str]


class Plugin(Action[Settings]):
    def handle(self, event: Event, settings: Settings) -> Verdict:
        for command in commands(event):
            if command.plain and command.plain[0] in settings["programs"]:
                return refuse(f"Do not use {command.plain[0]} here.")
        return pass_()


Handler = export(Plugin())
