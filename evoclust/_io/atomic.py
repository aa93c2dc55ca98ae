"""Writing a file so that a reader finds the old one or the new one, and never half of either."""

import os
import secrets
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path


@contextmanager
def replacing(path: str | os.PathLike[str]) -> Iterator[Path]:
    """Yield a draft to write to, which takes the place of `path` if the block succeeds.

    The draft has the suffix of `path`, for writers that choose a format by it. A file that is
    replaced keeps its permissions, and a symbolic link keeps pointing to it.
    """
    given = Path(path)
    if given.exists():
        if not (given.is_file() or given.is_dir()):  # a pipe or a device must not be replaced
            yield given
            return
        given.open("ab").close()  # renaming alone would override a read-only file
    target = given.resolve()
    draft = target.with_name(f".draft-{secrets.token_hex(6)}{given.suffix}")
    try:
        draft.touch(exist_ok=False)
    except OSError as error:
        raise OSError(error.errno, error.strerror, str(given)) from None
    try:
        if target.exists():
            shutil.copymode(target, draft)
        yield draft
        with draft.open("ab") as written:
            os.fsync(written.fileno())
        draft.replace(target)
    finally:
        draft.unlink(missing_ok=True)
