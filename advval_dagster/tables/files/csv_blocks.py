"""Cut a delimited file into blocks of whole rows, and find the quotes that Arrow would forgive.

Arrow reads from an opening quote to the next one, or to the end, however many rows lie between.
"""

import io
import re
from collections.abc import Generator, Iterator
from typing import IO

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from advval_dagster.tables.files.csv_layout import Layout
from advval_dagster.tables.limits import MAX_ROW_BYTES, MEGABYTE
from advval_dagster.tables.streams import read_ahead

BLOCK_CHARACTERS = 2 * MEGABYTE  # enough that the cost of each call to Arrow is small
# A cell's lines are taken for records once this many separators stand just where records' would.
MIN_SWALLOWED_SEPARATORS = 20


class UnendedRowError(Exception):
    """The row after the last block has no end. Its argument says why, and what to do."""


class UnendedHeaderError(Exception):
    """A quote in the header is not closed, so records would be taken for a name."""


def read_blocks(source: IO[bytes], layout: Layout) -> Generator[bytes, None, None]:
    """The records in UTF-8. Each block is prepared while the one before is parsed."""
    return read_ahead(_blocks(source, layout))


def swallowing_row(cells: pa.Table, block: bytes, delimiter: str) -> int | None:
    """The first row in which two stray quotes made one cell of the records between them."""
    if b'"' not in block or np.count_nonzero(_codes(block) == ord("\n")) <= len(cells):
        return None
    separators = cells.num_columns - 1
    for place, column in enumerate(cells.columns):
        counts = pc.count_substring(column, delimiter)
        for row in pc.indices_nonzero(pc.greater_equal(counts, MIN_SWALLOWED_SEPARATORS)):
            lines = column[row.as_py()].as_py().split("\n")
            found = [line.count(delimiter) for line in lines]
            if len(lines) > 2 and found == [
                separators - place,
                *[separators] * (len(lines) - 2),
                place,
            ]:
                return row.as_py()
    return None


def _blocks(source: IO[bytes], layout: Layout) -> Iterator[bytes]:
    text = io.TextIOWrapper(source, layout.encoding, newline="")
    head = "".join(text.readline() for _ in range(layout.header_lines)).encode() + b"\n"
    if _end_of_whole_rows(head, layout.delimiter) < len(head):
        raise UnendedHeaderError
    rest, is_last = b"", False
    while not is_last:
        fresh = text.read(BLOCK_CHARACTERS).encode()
        is_last = not fresh
        pending = rest + (fresh or b"\n")
        end = _end_of_whole_rows(pending, layout.delimiter)
        block, rest = pending[:end], pending[end:]
        if block and not block.isspace():
            yield block
        if len(rest) > MAX_ROW_BYTES or (is_last and rest):
            raise UnendedRowError(_why_unended(rest))


def _end_of_whole_rows(text: bytes, delimiter: str) -> int:
    if b'"' not in text or not _may_quote_a_line_break(text, delimiter):
        return max(text.rfind(b"\n"), text.rfind(b"\r")) + 1
    separator = rf"\x{ord(delimiter):02x}"
    bare = rf'[^"{separator}\r\n][^{separator}\r\n]*'
    # Text may follow a closing quote on the line of the opening one, where no row is at stake.
    field = rf'(?:{bare}|"(?:[^"]|"")*"|"(?:[^"\r\n]|"")*"{bare})?'
    rows = rf"\A(?:{field}(?:{separator}{field})*[\r\n])*"
    # Arrow's engine needs one pass and no memory for this, where Python's would backtrack.
    rest = pc.replace_substring_regex(pa.array([text]), rows, b"")
    return len(text) - len(rest[0].as_py())


def _may_quote_a_line_break(text: bytes, delimiter: str) -> bool:
    """A quick test that clears most files: a last quote after ordinary text opens nothing."""
    codes = _codes(text)
    quotes = np.flatnonzero(codes == ord('"'))
    breaks = np.flatnonzero((codes == ord("\n")) | (codes == ord("\r")))
    counts = np.searchsorted(quotes, breaks)
    last_quotes = quotes[counts[counts > 0] - 1]
    before = codes[np.maximum(last_quotes - 1, 0)]
    return bool(np.isin(before, _codes(f'"\r\n{delimiter}'.encode())).any())


def _codes(text: bytes) -> np.ndarray:
    return np.frombuffer(text, np.uint8)


def _why_unended(row: bytes) -> str:
    too_long = f"over the limit of {MAX_ROW_BYTES // MEGABYTE} MB"
    if not re.search(rb"[\r\n]", row[:MAX_ROW_BYTES]):
        return f"is {too_long}. Shorten or drop it."
    or_long = f", or is {too_long}" if len(row) > MAX_ROW_BYTES else ""
    return (
        f"opens a quote that is not closed at the end of a field{or_long}. Remove the quote, or "
        'double it inside a quoted field, as in """a".'
    )
