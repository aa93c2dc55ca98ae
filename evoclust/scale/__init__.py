"""Tables of any size: chunks of rows, a bounded sample, and refinement on all rows."""

from evoclust.scale.inputs import as_source, is_out_of_core
from evoclust.scale.local import Stream
from evoclust.scale.pool import Pool, survey
from evoclust.scale.refining import refine
from evoclust.scale.sampling import thin
from evoclust.scale.source import Chunk, Source

__all__ = [
    "Chunk",
    "Pool",
    "Source",
    "Stream",
    "as_source",
    "is_out_of_core",
    "refine",
    "survey",
    "thin",
]
