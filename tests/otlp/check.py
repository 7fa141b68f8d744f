"""Has the OpenTelemetry project's own protobuf classes read the export. Usage: check.py PATH_OF_BARBLESS"""

import json
import queue
import subprocess
import sys
import tempfile
import threading
import time
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

from google.protobuf import json_format
from opentelemetry.proto.collector.logs.v1.logs_service_pb2 import ExportLogsServiceRequest
from opentelemetry.proto.logs.v1.logs_pb2 import SEVERITY_NUMBER_WARN, LogRecord

REQUESTS: queue.Queue[tuple[str, str, bytes]] = queue.Queue()
HOOKS = {"hooks": [{"event": "tool.before", "do": "refuse", "with": {"reason": "No."}}]}
EVENT = {"session_id": "s", "cwd": "/", "tool_name": "Bash", "tool_input": {"command": "make"}}


class Collector(BaseHTTPRequestHandler):
    def do_POST(self) -> None:
        REQUESTS.put((self.path, self.headers["content-type"], self.rfile.read(int(self.headers["content-length"]))))
        self.send_response(200)
        self.send_header("content-length", "0")
        self.end_headers()


def receive(count: int) -> list[LogRecord]:
    records: list[LogRecord] = []
    while len(records) < count:
        path, media, body = REQUESTS.get(timeout=120)
        assert (path, media) == ("/v1/logs", "application/json")
        # This refuses a field that the protocol does not have, and a value of the wrong type.
        [logs] = json_format.Parse(body, ExportLogsServiceRequest()).resource_logs
        assert {pair.key: pair.value.string_value for pair in logs.resource.attributes}["service.name"] == "barbless"
        records += logs.scope_logs[0].log_records
    return records


def main(barbless: Path, home: str) -> None:
    def run(program: Path, *arguments: str, stdin: str = "") -> None:
        subprocess.run([program, *arguments, "--home", home], input=stdin.encode(), env={"HOME": home}, check=True)

    collector = HTTPServer(("127.0.0.1", 0), Collector)
    threading.Thread(target=collector.serve_forever, daemon=True).start()
    Path(home, "hooks.json").write_text(json.dumps(HOOKS))
    began = time.time_ns()
    try:
        run(barbless, "daemon", "start")
        run(barbless, "otlp", "on", "--yes", f"http://127.0.0.1:{collector.server_port}")
        client = barbless.with_name("barbless-hook")
        run(client, "--agent", "claude", "--event", "PreToolUse", stdin=json.dumps(EVENT))
        run(barbless, "emit", "turn.end", "--session", "s")
        refused, ended = receive(2)
    finally:
        run(barbless, "daemon", "stop", "--yes")

    attributes = {pair.key: pair.value for pair in refused.attributes}
    assert (refused.event_name, ended.event_name) == ("barbless.tool.before", "barbless.turn.end")
    assert refused.severity_number == SEVERITY_NUMBER_WARN and began < refused.observed_time_unix_nano < time.time_ns()
    assert attributes["barbless.decision"].string_value == "refuse" and attributes["session.id"].string_value == "s"
    assert attributes["barbless.event.id"].int_value == 1 and attributes["barbless.microseconds"].int_value > 0
    print("The reference decoder reads the export.")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        main(Path(sys.argv[1]).resolve(), folder)
