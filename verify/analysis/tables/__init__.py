"""Users' tables, from files, arrays and data frames. Whatever is left out of one is named."""

from .files import read_table
from .frames import table_of
from .table import Column, DataTable

__all__ = ["Column", "DataTable", "read_table", "table_of"]
