"""Tables of any size and origin, as chunks of rows."""

from evoclust.scale._inputs import as_source, is_out_of_core
from evoclust.scale._local import Stream
from evoclust.scale._source import Chunk, Source

__all__ = ["Chunk", "Source", "Stream", "as_source", "is_out_of_core"]
