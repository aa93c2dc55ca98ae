"""One contest, timed and set out as lines of the table."""

import argparse
import os
import sys
import time
from collections.abc import Callable
from statistics import geometric_mean
from typing import Any

from benchmarks.scale import peak_mb
from benchmarks.speed.contests import CONTESTS

ROW = "{:<13}{:<46}{:<17}{:>9}{:>9}{:>8}{:>9}{:>6}  {}"


def _best(function: Callable[[], Any], repeats: int, cpu: bool) -> tuple[float, Any]:
    def clock() -> float:
        return time.process_time() + sum(os.times()[2:4]) if cpu else time.perf_counter()

    times = []
    for _ in range(max(repeats, 1)):
        start = clock()
        result = function()
        times.append(clock() - start)
    return min(times), result


def run(name: str, options: argparse.Namespace) -> list[str]:
    contest = CONTESTS[name]
    cases = contest.cases(options)
    # Cases differ in the kernels that they load, so several warm up.
    for case in cases[:: max(1, len(cases) // 6)] if contest.repeats else ():
        case.ours()
    ours = [_best(case.ours, contest.repeats, options.cpu) for case in cases]
    our_total = sum(seconds for seconds, _ in ours)
    peak = f"{peak_mb():.0f}" if sys.platform == "linux" and contest.in_process else ""
    if contest.peer is None:
        verdict = "met" if our_total <= contest.target else "MISSED"
        cells = f"{our_total:.3f}", "", "", f"{contest.target} s", peak, verdict
        return [ROW.format(name, contest.work, "", *cells)]

    if contest.repeats == 1:
        cases[0].peer()
    theirs = [_best(case.peer, contest.repeats, options.cpu) for case in cases]
    their_total = sum(seconds for seconds, _ in theirs)
    ratios, details = [], []
    for case, (mine, my_result), (peer, peer_result) in zip(cases, ours, theirs, strict=True):
        note = case.check(my_result, peer_result) if case.check else ""
        ratios.append(peer / mine)
        cells = f"{mine:.3f}", f"{peer:.3f}", f"{peer / mine:.1f}x", "", "", note
        details.append(ROW.format("", f"  {case.label}", "", *cells))
    ratio = geometric_mean(ratios) if contest.geometric else their_total / our_total
    if len(cases) > 1:
        kind = "geometric mean" if contest.geometric else "sum"
        note = f"{kind} of {len(cases)}, least {min(ratios):.1f}x"
    if contest.target:
        met = ratio >= contest.target and not (contest.geometric and min(ratios) < 1)
        note = f"{'met' if met else 'MISSED'}; {note}".rstrip("; ")
    target = f"{contest.target}x" if contest.target else ""
    cells = f"{our_total:.3f}", f"{their_total:.3f}", f"{ratio:.1f}x", target, peak, note
    shown = details if options.cases and len(cases) > 1 else []
    return [ROW.format(name, contest.work, contest.peer, *cells), *shown]
