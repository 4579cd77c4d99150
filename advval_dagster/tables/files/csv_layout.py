"""A delimited file's encoding, separator and header, from its first rows."""

import csv
import io
import re
from collections import Counter
from dataclasses import dataclass
from itertools import islice

from charset_normalizer import from_bytes

from advval_dagster.tables.files.file import File
from advval_dagster.tables.files.sheets import Grid, header_row, read_header
from advval_dagster.tables.limits import MEGABYTE
from advval_dagster.tables.table import Header

HEAD_BYTES = MEGABYTE  # holds the header of the widest table that is allowed
HEAD_ROWS = 200  # enough for the records to outnumber the longest title
DELIMITERS = "\t;|,"  # on a tie, commas are the likeliest to stand inside values
CODECS = {"utf_8": "utf-8-sig", "utf_16": "utf-16", "cp1252": "cp1252"}
WEB_PAGE = re.compile(r"\s*<(!doctype|html|\?xml)", re.IGNORECASE)


@dataclass(frozen=True)
class Layout:
    """How a delimited file is laid out.

    Attributes:
        encoding: As Python names it.
        delimiter: What separates the fields.
        header: The names of the columns that are not padding.
        header_lines: How many lines come before the records.
        width: How many fields a record has.
        is_padded: Spaces stand around the separators.
    """

    encoding: str
    delimiter: str
    header: Header
    header_lines: int
    width: int
    is_padded: bool


def find_layout(file: File) -> Layout:
    text, encoding = _head(file)
    lines = io.StringIO(text, newline="").readlines()
    grids = {delimiter: _grid(lines, delimiter) for delimiter in DELIMITERS}
    delimiter = max(grids, key=lambda delimiter: _regularity(grids[delimiter][0]))
    if not _regularity(grids[delimiter][0]):
        delimiter = ","
    rows, line_counts = grids[delimiter]
    at = header_row(rows, file)
    body, is_quoted = rows[at + 1 :], "".join(lines[line_counts[at] :][:1]).startswith('"')
    cells = _as_wide_as_records(rows[at], body, is_quoted)
    is_padded = len(cells) > 1 and all(cell != cell.strip() for cell in cells[1:] if cell)
    header = read_header(cells, body, file)
    return Layout(encoding, delimiter, header, line_counts[at], len(cells), is_padded)


def _head(file: File) -> tuple[str, str]:
    """The first whole lines, and their encoding."""
    with file.open("text") as source:
        head = source.read(HEAD_BYTES)
    if len(head) == HEAD_BYTES:
        end = max(head.rfind(b"\n"), head.rfind(b"\r"))
        head = head[: end // 2 * 2 if b"\0" in head else end]
    readings = from_bytes(head, cp_isolation=list(CODECS), threshold=1, preemptive_behaviour=False)
    # Any bytes read as Windows-1252, and among numbers its letters can seem likelier than a sign.
    text = min(readings, key=lambda reading: reading.encoding == "cp1252", default=None)
    if text is None or "\0" in str(text):
        raise file.problem(
            "is not text in UTF-8, UTF-16 or Windows-1252. Save it as UTF-8 CSV, or give its name "
            "the ending of its format, such as .parquet or .csv.gz."
        )
    if WEB_PAGE.match(str(text)):
        raise file.problem(
            "holds a web page or XML, not a table. If it came from a link, check that the link "
            "gives the file itself, with no sign-in."
        )
    return str(text), CODECS.get(text.encoding, text.encoding)


def _grid(lines: list[str], delimiter: str) -> tuple[list[list[str]], list[int]]:
    """The first rows' cells, and the number of lines up to the end of each row."""
    csv.field_size_limit(max(csv.field_size_limit(), HEAD_BYTES))
    reader = csv.reader(lines, delimiter=delimiter)
    rows = [(cells, reader.line_num) for cells in islice(reader, HEAD_ROWS)]
    return [cells for cells, _ in rows], [count for _, count in rows]


def _commonest_width(rows: Grid) -> tuple[int, int]:
    """That width, and how many rows have it."""
    widths = Counter(len(cells) for cells in rows if cells)
    return max(widths.items(), key=lambda item: item[::-1], default=(0, 0))


def _regularity(rows: Grid) -> int:
    width, count = _commonest_width(rows)
    return count if width > 1 else 0


def _as_wide_as_records(header: list[str], body: Grid, is_quoted: bool) -> list[str]:
    """The header's cells, allowing for a trailing separator and for R's row names."""
    width, _ = _commonest_width(body)
    records = [row for row in body if len(row) == width]
    if 0 < width < len(header) and not "".join(header[width:]).strip():
        return header[:width]
    if width > len(header) and not any("".join(row[len(header) :]).strip() for row in records):
        return header + [""] * (width - len(header))
    row_names = [row[0] for row in records]
    are_row_names = len(set(row_names)) == len(row_names) > 1 and (
        is_quoted or all(map(str.isdigit, row_names))
    )
    return ["", *header] if width == len(header) + 1 and are_row_names else header
