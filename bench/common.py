"""What the benchmarks share. Import it before NumPy: it holds every library to one thread."""

import importlib.util
import os
import re
import sys
import time
from functools import partial
from pathlib import Path

for variable in "OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS":
    os.environ[variable] = "1"

ROOT = Path(__file__).resolve().parent.parent
SHARED = Path(os.environ.get("ONTONET_SHARED", ROOT.parent / "shared"))
DATA = SHARED / "data"
OUTPUT = ROOT / "bench" / "output"
sys.path.append(str(ROOT / "tests"))  # the independent checker, and the generators


def shared_module(name):
    path = SHARED / f"{name}.py"
    if not path.exists():
        sys.exit(f"{path} is missing; set ONTONET_SHARED to the folder that holds it")
    spec = importlib.util.spec_from_file_location(name, path)
    module = sys.modules[name] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


def timed(work, seconds=0.2, most=25, clock=time.perf_counter):
    """The result of `work()`, and the least time of as many runs as fit in `seconds`."""
    times = []
    while not times or (sum(times) < seconds and len(times) < most):
        began = clock()
        result = work()
        times.append(clock() - began)
    return result, min(times)


least_cpu = partial(timed, clock=time.process_time)


def cpu_timed(work):
    """The result of one run of `work()`, and its time on the processor."""
    began = time.process_time()
    return work(), time.process_time() - began


def duration(seconds):
    for unit, size in ("s", 1), ("ms", 1e-3):
        if seconds >= size:
            return f"{seconds / size:.3g} {unit}"
    return f"{seconds * 1e6:.3g} µs"


def memory_of(field, status="/proc/self/status"):
    """In MB, on Linux: "VmRSS" is what the process holds, and "VmHWM" its peak."""
    return int(re.search(rf"{field}:\s*(\d+)", Path(status).read_text())[1]) / 1000


def one_core():
    """For JAX, which has no setting for its threads. Call it before any work."""
    os.sched_setaffinity(0, [min(os.sched_getaffinity(0))])


def heading(text):
    print(f"\n### {text}")


def table(*header):
    """Print a Markdown table's header, and return the function that prints a row."""

    def row(*cells):
        print("| " + " | ".join(map(str, cells)) + " |", flush=True)

    print()
    row(*header)
    print("|" + "---|" * len(header))
    return row


def verdict(met):
    return "met" if met else "MISSED"


def chosen(*parts):
    """The functions that the command line names, or else all of them."""
    return [part for part in parts if part.__name__ in sys.argv] or parts


def quick():
    """With --quick, a benchmark only shows that it still runs."""
    return "--quick" in sys.argv
