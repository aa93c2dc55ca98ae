"""Time evoclust beside its peers. Run from the checkout, on a machine that is otherwise idle.

Our times are those of whole public calls, so a fit includes checking and labelling the rows.
A peer is timed on one thread and on all, and in each case its better time counts.
Each contest runs in a new process. Its peak memory, on Linux, counts the interpreter, the data
and our calls, and is read before the peer runs.
"""

import argparse
import os
import platform
from importlib.util import find_spec

from benchmarks.scale import in_new_process
from benchmarks.speed.contests import CONTESTS
from benchmarks.speed.timing import ROW, run


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.speed", description=__doc__)
    parser.add_argument("names", nargs="*", metavar="NAME", help=f"of {', '.join(CONTESTS)}")
    parser.add_argument("--data-dir", default=os.environ.get("EVOCLUST_DATA"))
    parser.add_argument("--cases", action="store_true", help="show every case of a contest")
    parser.add_argument("--every", type=int, default=1, metavar="N", help="take every Nth case")
    parser.add_argument("--cpu", action="store_true", help="count processor time, not the clock")
    options = parser.parse_args()
    if unknown := set(options.names) - set(CONTESTS):
        parser.error(f"no contest named {', '.join(sorted(unknown))}")
    if options.every < 1:
        parser.error("--every must be at least 1")
    print(f"{platform.machine()}, {os.cpu_count()} cores, Python {platform.python_version()}")
    print(ROW.format("name", "work", "peer", "ours", "peer's", "ratio", "MB", ""))
    for name in options.names or CONTESTS:
        if CONTESTS[name].needs_data and not options.data_dir:
            print(f"{name:<13}skipped: pass --data-dir")
        elif (package := CONTESTS[name].package) and not find_spec(package):
            print(f"{name:<13}skipped: pip install {package}")
        else:
            print(*in_new_process(run, name, options), sep="\n", flush=True)


if __name__ == "__main__":
    main()
