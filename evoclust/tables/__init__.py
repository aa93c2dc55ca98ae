"""Users' tables as they come: CSV and its relatives, Excel and Parquet."""

from evoclust.tables._options import Options
from evoclust.tables._table import Table, read
from evoclust.tables._writing import Labelled

__all__ = ["Labelled", "Options", "Table", "read"]
