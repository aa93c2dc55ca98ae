import pytest

from evoclust.tables import Options, read
from evoclust.tables import _sheet as sheet


@pytest.fixture
def load(tmp_path):
    """Write text to a file and read it; keywords go to `read` or to `Options`.

    Errors are worded as on the command line.
    """

    def load(text, name="data.csv", **settings):
        path = tmp_path / name
        path.write_bytes(text if isinstance(text, bytes) else text.encode())
        choices = {
            key: settings.pop(key)
            for key in ("columns", "ignore", "expect", "truth", "kinds", "outcomes")
            if key in settings
        }
        try:
            return read(path, Options(**settings), **choices)
        except ValueError as error:
            raise ValueError(error.args[0]) from error

    return load


@pytest.fixture
def small_chunks(monkeypatch):
    monkeypatch.setattr(sheet, "CHUNK_CELLS", 1)
