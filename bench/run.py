"""Run the benchmarks, and put their tables in the docs.

    python bench/run.py [NAME ...] [--quick]

With --quick they only show that they still run, and the docs stay as they are.
"""

import platform
import re
import subprocess
import sys
from pathlib import Path

from common import ROOT, quick

BLOCK = r"(<!-- bench: {} -->\n).*?(<!-- end -->)"


def machine():
    """Each block names its own, as they need not be run together."""
    processor = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    name = processor[1].replace("(R)", "") if processor else platform.machine()
    return f"Measured on {name}, with Python {platform.python_version()}."


def main():
    pages = {
        name: page
        for page in sorted((ROOT / "docs").glob("*.md"))
        for name in re.findall(r"<!-- bench: (\w+) -->", page.read_text())
    }
    names = [word for word in sys.argv[1:] if word != "--quick"] or list(pages)
    if strange := set(names) - set(pages):
        sys.exit(f"unknown benchmarks {sorted(strange)}; choose from {list(pages)}")
    for name in names:
        command = [sys.executable, ROOT / "bench" / f"{name}.py", *["--quick"] * quick()]
        tables = subprocess.run(command, stdout=subprocess.PIPE, text=True, check=True).stdout
        print(tables, flush=True)
        if not quick():
            text = pages[name].read_text()
            block = re.search(BLOCK.format(name), text, re.S)
            before, after = text[: block.end(1)], text[block.start(2) :]
            pages[name].write_text(f"{before}{tables}\n{machine()}\n\n{after}")


if __name__ == "__main__":
    main()
