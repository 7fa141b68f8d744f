import os
from pathlib import Path

from barbless import Action, Event, Verdict, export, refuse, web


class Plugin(Action[dict[str, str]]):
    def handle(self, event: Event, settings: dict[str, str]) -> Verdict:
        response = web.send("GET", settings["url"], [], b"")
        Path(event.project.root, "out/a").write_text("é")
        Path("/data/b").write_text("kept")
        print("printed")
        return refuse(f"{response.status} {Path('/data/b').read_text('utf-8-sig')} {os.environ['HOME']}")


Handler = export(Plugin())
