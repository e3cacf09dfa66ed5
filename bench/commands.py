"""`ontonet check` and `repair` on a long file of real rooms: time against `json`, and memory."""

import csv
import itertools
import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

from common import DATA, duration, heading, memory_of, quick, table, verdict

JSON_ALONE = """import json, sys
for line in open(sys.argv[1]): sys.stdout.write(json.dumps(json.loads(line)) + "\\n")"""
# A child's ru_maxrss starts from its parent's, so the command reports its own peak.
COMMAND = """import atexit, sys; from ontonet.cli import main
atexit.register(lambda: print(open("/proc/self/status").read(), file=sys.stderr)); main()"""


def write_rooms(path, count):
    """The real rooms with known answers, over and over, each time moved so that none repeats."""
    with (DATA / "rooms-optimum.csv").open() as file:
        known = {row["id"] for row in csv.DictReader(file) if row["status"] != "open"}
    rooms = map(json.loads, (DATA / "rooms.jsonl").read_text().splitlines())
    rooms = [room for room in rooms if room["id"] in known]
    with path.open("w") as file:
        for number, room in zip(range(count), itertools.cycle(rooms)):
            room["id"] = number
            room["rules"][0]["upper"][0] += 1 / 64
            for entry in room["objects"]:
                entry["position"][0] += 1 / 128
            print(json.dumps(room), file=file)


def run(program, *arguments):
    """The process's CPU seconds, start-up included, and its standard error."""
    before = os.times()
    done = subprocess.run(
        [sys.executable, "-c", program, *arguments],
        stdout=subprocess.DEVNULL,
        stderr=subprocess.PIPE,
        text=True,
    )
    after = os.times()
    assert done.returncode in (0, 1) and "Traceback" not in done.stderr, done.stderr
    seconds = after.children_user + after.children_system
    return seconds - before.children_user - before.children_system, done.stderr


def main():
    heading("The commands, on JSON Lines of real rooms")
    row = table("Command", "Rooms", "CPU time", "× `json`'s load and dump", "Peak memory", "Target")
    with tempfile.TemporaryDirectory() as folder:
        path, status = Path(folder, "rooms.jsonl"), Path(folder, "status")
        for command, count in ("check", 50_000), ("check", 100_000), ("repair", 100_000):
            write_rooms(path, rooms := count // 500 if quick() else count)
            peer, _ = run(JSON_ALONE, path)
            options = ["--threads", "1", "--quiet"] if command == "repair" else []
            seconds, report = run(COMMAND, command, path, *options)
            status.write_text(report)
            ratio, peak = seconds / peer, memory_of("VmHWM", status)
            target = (
                f"5×: {verdict(ratio <= 5)}"
                if count < 100_000
                else f"200 MB: {verdict(peak < 200)}"
            )
            cells = f"{rooms:,}", duration(seconds), f"{ratio:.1f}", f"{peak:.0f} MB", target
            row(f"`ontonet {command}`", *cells)


if __name__ == "__main__":
    main()
