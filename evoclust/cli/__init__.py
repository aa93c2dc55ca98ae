"""The ``evoclust`` command. Nothing heavy is imported until a command runs."""

import atexit
import gc
import os
import sys
import warnings
from argparse import Namespace
from collections.abc import Sequence
from contextlib import ExitStack
from importlib import import_module

from evoclust.cli._arguments import UsageError, parser
from evoclust.cli._screen import complain, one_line

FAILED, MISUSED, INTERRUPTED, PIPE_CLOSED = 1, 2, 130, 141


def main(argv: Sequence[str] | None = None) -> int:
    """Run a command and return its exit status."""
    try:
        args = parser().parse_args(argv)
    except UsageError as error:
        complain(f"error: {error}")
        return MISUSED
    except SystemExit:  # --help or --version
        return 0
    if args.command is None:
        parser().print_help()
        return MISUSED
    if argv is None:
        # The process is ours. Scanning the libraries' objects for garbage, over and over as
        # they load and once more at exit, is a good part of a small fit's time.
        gc.set_threshold(100_000)
        atexit.register(gc.freeze)
    with warnings.catch_warnings():
        warnings.showwarning = lambda message, *_: complain(f"warning: {message}")
        return _run(args)


def _run(args: Namespace) -> int:
    try:
        from evoclust.compiling import interruptions  # numba is too slow to load for --help

        with interruptions(), ExitStack() as cleanup:
            status = import_module(f"evoclust.cli._{args.command}").run(args, cleanup)
            sys.stdout.flush()
            return status
    except KeyboardInterrupt:
        complain("interrupted")
        return INTERRUPTED
    except BrokenPipeError:  # as after `| head`; Python would complain again on its way out
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return PIPE_CLOSED
    except Exception as error:
        if args.traceback:
            raise
        complain(f"error: {one_line(error)}")
        return FAILED
