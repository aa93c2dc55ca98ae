"""Users' tables as they come: CSV and its relatives, Excel and Parquet."""

from evoclust.tables.options import Options
from evoclust.tables.table import Table, read
from evoclust.tables.writing import Labelled

__all__ = ["Labelled", "Options", "Table", "read"]
