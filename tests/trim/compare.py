#!/usr/bin/env python3
"""Run real tools on small projects, and compare what barbless, head plus tail, and rtk keep of each log.

A project is skipped if its tool is not on PATH. rtk is taken from the variable RTK, or else from PATH.
"""

import argparse
import gzip
import json
import os
import re
import shutil
import statistics
import subprocess
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

from other_projects import others
from projects import Project, known

LARGE_LOG = 30_000
STREAM_BYTES = 300_000_000
COLOUR = re.compile(rb"\x1b\[[0-9;]*m")


@dataclass
class Kept:
    size: int
    facts: int


def score(project: Project, output: bytes) -> Kept:
    plain = COLOUR.sub(b"", output)
    return Kept(len(output), sum(fact.encode() in plain for fact in project.facts))


def run(project: Project, command: str, folder: Path, env: dict[str, str]) -> tuple[bytes, int]:
    """Lay the project out afresh, and give the command's output and status."""
    shutil.rmtree(folder, ignore_errors=True)
    for name, text in project.files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)
    env = os.environ | project.env | env
    subprocess.run(project.setup, shell=True, cwd=folder, env=env, capture_output=True, check=True)
    # A file, as agents use: some tools lose the end of what they write to a pipe.
    with tempfile.TemporaryFile() as log:
        done = subprocess.run(
            command, shell=True, cwd=folder, env=env, stdin=subprocess.DEVNULL, stdout=log, stderr=log, check=False
        )
        log.seek(0)
        return log.read(), done.returncode


def through_rtk(rtk: Path, project: Project, log: bytes, scratch: Path) -> bytes:
    """The output of the command as rtk's hook rewrites it."""
    env = {"PATH": f"{rtk.parent}{os.pathsep}{os.environ['PATH']}", "RTK_TELEMETRY_DISABLED": "1"}
    env |= {"XDG_DATA_HOME": str(scratch / "rtk"), "XDG_CONFIG_HOME": str(scratch / "rtk")}
    event = {"hook_event_name": "PreToolUse", "tool_name": "Bash", "tool_input": {"command": project.command}}
    hook = [str(rtk), "hook", "claude"]
    hook_env = env | {"HOME": str(scratch)}
    reply = subprocess.run(hook, input=json.dumps(event).encode(), env=hook_env, capture_output=True, check=False)
    rewritten = json.loads(reply.stdout or "{}").get("hookSpecificOutput", {}).get("updatedInput")
    return run(project, rewritten["command"], scratch / "project", env)[0] if rewritten else log


def record(folder: Path, project: Project, log: bytes, status: int, scratch: Path) -> None:
    """Save a log as a fixture: a line of JSON, then the log with this machine's folders renamed."""
    log = log.replace(bytes(scratch), b"/home/user").replace(bytes(Path.home()) + b"/", b"/home/user/")
    log = re.sub(rb"(/opt|%b)/[\w.-]+" % re.escape(tempfile.gettempdir().encode()), b"/opt/tools", log)
    header = json.dumps({"command": project.command, "exit_code": status, "facts": project.facts})
    (folder / f"{project.name}.log.gz").write_bytes(gzip.compress(header.encode() + b"\n" + log, mtime=0))


def report(rows: dict[str, dict[str, Kept]]) -> None:
    columns = list(next(iter(rows.values())))
    print(f"{'bytes / facts':14}" + "".join(f"{column:>18}" for column in columns))
    totals = {
        column: Kept(sum(row[column].size for row in rows.values()), sum(row[column].facts for row in rows.values()))
        for column in columns
    }
    for name, row in (rows | {"total": totals}).items():
        print(f"{name:14}" + "".join(f"{kept.size:>12,} /{kept.facts:4}" for kept in row.values()))
    large = [row for row in rows.values() if row["whole"].size > LARGE_LOG]
    medians = [statistics.median(1 - row[column].size / row["whole"].size for row in large) for column in columns]
    print(f"{'median cut':14}" + "".join(f"{median:18.1%}" for median in medians), f"({len(large)} large logs)")


def measure(command: list[str], stream: Path, env: dict[str, str]) -> tuple[float, float]:
    """The best of three runs, in MB/s, and the peak memory in MiB."""
    runs = []
    for _ in range(3):
        with stream.open("rb") as stdin:
            start = time.perf_counter()
            # `time` measures the program alone; a child of this script would inherit its peak.
            timed = ["time", "-f", "%M", *command]
            done = subprocess.run(timed, stdin=stdin, env=env, capture_output=True, check=True)
            runs.append((stream.stat().st_size / 1e6 / (time.perf_counter() - start), int(done.stderr) / 1024))
    return max(speed for speed, _ in runs), max(memory for _, memory in runs)


def throughput(trim: list[str], logs: bytes, scratch: Path, env: dict[str, str]) -> None:
    stream = scratch / "stream.log"
    with stream.open("wb") as file:
        while file.tell() < STREAM_BYTES:
            file.write(logs)
    speed, memory = measure(trim, stream, env)
    grep, _ = measure(["grep", "-c", "error"], stream, env)
    print(f"throughput: {speed:.0f} MB/s, {speed / grep:.2f}x grep -c, in {memory:.0f} MiB")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("barbless", type=Path, help="a release build")
    parser.add_argument("--record", type=Path, help="save the logs as fixtures in this folder")
    args = parser.parse_args()
    rtk = shutil.which(os.environ.get("RTK", "rtk"))
    with tempfile.TemporaryDirectory() as name:
        scratch, rows, logs = Path(name), {}, b""
        trim = [str(args.barbless.resolve()), "--home", str(scratch / "home"), "trim"]
        env = os.environ | {"TMPDIR": name}
        for project in (project for project in [*known(), *others()] if shutil.which(project.tool)):
            log, status = run(project, project.command, scratch / "project", {})
            flags = ["--command", project.command, "--exit-code", str(status)]
            cut = subprocess.run(trim + flags, input=log, env=env, capture_output=True, check=True).stdout
            outputs = {"whole": log, "barbless": cut, "head+tail": log[: len(cut) // 2] + log[-len(cut) // 2 :]}
            if rtk:
                outputs["rtk"] = through_rtk(Path(rtk), project, log, scratch)
            rows[project.name] = {column: score(project, output) for column, output in outputs.items()}
            logs += log
            if args.record:
                record(args.record, project, log, status, scratch)
        report(rows)
        throughput(trim, logs, scratch, env)


if __name__ == "__main__":
    main()
