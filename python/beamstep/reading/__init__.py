"""Data files as people save them, read into a table with notes and problems. Nothing is printed.

formats     a file's bytes, by its suffix, as a Sheet: delimited, workbook or stored
header      which row names the columns, and how cells are separated
numbers     numbers written as text, with either decimal mark
margins     rows that are not observations: totals, units, footnotes
columns     what each column is: numbers, a factor (levels), or no candidate
table       `read_table`, which takes those steps in order
"""

from beamstep.reading.findings import Findings, Problem
from beamstep.reading.options import FileOptions, Roles
from beamstep.reading.table import Reading, read_table

__all__ = ["FileOptions", "Findings", "Problem", "Reading", "Roles", "read_table"]
