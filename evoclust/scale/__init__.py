"""Tables of any size and origin, as chunks of rows."""

from evoclust.scale._columns import Columns
from evoclust.scale._inputs import as_source
from evoclust.scale._local import Stream
from evoclust.scale._source import Chunk, Source

__all__ = ["Chunk", "Columns", "Source", "Stream", "as_source"]
