"""One contest, timed and set out as lines of the table."""

import argparse
import os
import sys
import time
from collections.abc import Callable
from statistics import geometric_mean
from typing import Any
from unittest.mock import patch

from threadpoolctl import threadpool_limits

from benchmarks.scale import peak_mb
from benchmarks.speed.contests import CONTESTS, Targets

ROW = "{:<13}{:<46}{:<18}{:>10}{:>10}{:>8}{:>6}  {}"


def _best(function: Callable[[], Any], repeats: int, cpu: bool) -> tuple[float, Any]:
    def clock() -> float:
        return time.process_time() + sum(os.times()[2:4]) if cpu else time.perf_counter()

    times = []
    for _ in range(max(repeats, 1)):
        start = clock()
        result = function()
        times.append(clock() - start)
    return min(times), result


def _best_of_peer(function: Callable[[], Any], repeats: int, cpu: bool) -> tuple[float, Any]:
    """On all threads or on one, whichever is quicker. The variable binds a peer's subprocess."""
    on_all = _best(function, repeats, cpu)
    with threadpool_limits(1), patch.dict(os.environ, OMP_NUM_THREADS="1"):
        on_one = _best(function, repeats, cpu)
    return min(on_all, on_one, key=lambda timing: timing[0])


def _shown(seconds: float) -> str:
    return f"{seconds:.2f} s" if seconds > 0.999 else f"{seconds * 1000:.3g} ms"


def _cells(ours: float, theirs: float) -> tuple[str, ...]:
    return _shown(ours), _shown(theirs), f"{theirs / ours:.3g}x"


def _standing(total: float, ratios: list[float], targets: Targets) -> list[str]:
    """Each figure that has a target or says something new, and whether the target is met."""
    figures = {"sum": total, "geometric mean": geometric_mean(ratios), "least": min(ratios)}
    notes = []
    for (name, figure), target in zip(figures.items(), targets, strict=True):
        words = [f"{name} {figure:.3g}x"] if len(ratios) > 1 else []
        if target:
            words.append(f"{'meets' if figure >= target else 'MISSES'} {target}x")
        notes += [" ".join(words)] if words else []
    if len(ratios) > 1:
        notes.append(f"slower on {sum(ratio < 1 for ratio in ratios)} of {len(ratios)}")
    return notes


def run(name: str, options: argparse.Namespace) -> list[str]:
    contest = CONTESTS[name]
    cases = contest.cases(options)[:: options.every]
    # Cases differ in the kernels that they load, so several warm up.
    for case in cases[:: max(1, len(cases) // 6)] if contest.repeats else ():
        case.ours()
    ours = [_best(case.ours, contest.repeats, options.cpu) for case in cases]
    our_total = sum(seconds for seconds, _ in ours)
    peak = f"{peak_mb():.0f}" if sys.platform == "linux" and contest.in_process else ""
    if contest.peer is None:
        verdict = f"{'meets' if our_total <= contest.target else 'MISSES'} {contest.target} s"
        return [ROW.format(name, contest.work, "", _shown(our_total), "", "", peak, verdict)]

    if contest.repeats == 1:
        cases[0].peer()
    theirs = [_best_of_peer(case.peer, contest.repeats, options.cpu) for case in cases]
    their_total = sum(seconds for seconds, _ in theirs)
    ratios, details = [], []
    for case, (mine, my_result), (peer, peer_result) in zip(cases, ours, theirs, strict=True):
        note = case.check(my_result, peer_result) if case.check else ""
        ratios.append(peer / mine)
        details.append(ROW.format("", f"  {case.label}", "", *_cells(mine, peer), "", note))
    notes = _standing(their_total / our_total, ratios, contest.target)
    notes += [note] if note and len(cases) == 1 else []
    cells = *_cells(our_total, their_total), peak, "; ".join(notes)
    shown = details if options.cases and len(cases) > 1 else []
    return [ROW.format(name, contest.work, contest.peer, *cells), *shown]
