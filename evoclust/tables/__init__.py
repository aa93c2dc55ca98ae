"""Users' tables as they come: CSV and its relatives, Excel, Parquet and NumPy."""

from evoclust.tables._options import Options
from evoclust.tables._reading import read
from evoclust.tables._table import Table
from evoclust.tables._writing import Labelled

__all__ = ["Labelled", "Options", "Table", "read"]
