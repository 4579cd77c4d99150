"""CSV and TSV. Every cell is read as text: types are decided later, for both sides at once."""

import codecs
import csv
import io
from collections import Counter
from collections.abc import Iterator
from itertools import islice

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv
from charset_normalizer import from_bytes

from advval_dagster.tables.files import File
from advval_dagster.tables.limits import MAX_ROW_BYTES
from advval_dagster.tables.sheets import EmptyRows, column_names, header_row
from advval_dagster.tables.streams import StreamedTable

HEAD_BYTES = 2**20
HEAD_ROWS = 200
DELIMITERS = "\t;|,"  # on a tie, commas are the likeliest to stand inside values
ENCODINGS = ["utf_8", "utf_16", "cp1252"]


class DelimitedTable(StreamedTable):
    is_text = True

    def __init__(self, file: File) -> None:
        self._file = file
        with file.open() as source:
            head = source.read(HEAD_BYTES)
        if len(head) == HEAD_BYTES:
            head = head[: head.rfind(b"\n") // 2 * 2 if b"\0" in head else head.rfind(b"\n")]
        text = from_bytes(
            head, cp_isolation=ENCODINGS, threshold=1, preemptive_behaviour=False
        ).best()
        if text is None or "\0" in str(text):
            raise file.problem(
                "is not text in UTF-8, UTF-16 or Windows-1252. Save it as UTF-8 CSV."
            )
        self._encoding = codecs.lookup(text.encoding).name
        lines = io.StringIO(str(text), newline="").readlines()
        grids = {delimiter: _grid(lines, delimiter) for delimiter in DELIMITERS}
        self.delimiter = max(grids, key=lambda delimiter: _regularity(grids[delimiter]))
        rows = grids[self.delimiter]
        if not _regularity(rows):
            self.delimiter, rows = ",", grids[","]
        at = header_row([cells for cells, _ in rows], file)
        header, self._header_lines = rows[at]
        self._padded = len(header) > 1 and all(cell != cell.strip() for cell in header[1:] if cell)
        super().__init__(file.side, column_names(header), self._read)
        self.optional = {
            place
            for place, name in enumerate(header)
            if not name.strip()
            and not any("".join(cells[place : place + 1]).strip() for cells, _ in rows[at:])
        }

    def _read(self, places: list[int]) -> Iterator[pa.Table]:
        names = [str(place) for place in range(len(self.stored_names))]
        ragged, empty_rows = [], EmptyRows()

        def on_ragged(row: pa.csv.InvalidRow) -> str:
            if not row.text.strip(f" \t\x1a{self.delimiter}"):
                return "skip"
            ragged.append(row)
            return "error"

        with self._file.open() as source:
            try:
                for batch in pa.csv.open_csv(
                    source,
                    pa.csv.ReadOptions(
                        column_names=names,
                        skip_rows=self._header_lines,
                        encoding=self._encoding,
                        block_size=MAX_ROW_BYTES,
                        use_threads=False,
                    ),
                    pa.csv.ParseOptions(
                        delimiter=self.delimiter,
                        newlines_in_values=True,
                        invalid_row_handler=on_ragged,
                    ),
                    pa.csv.ConvertOptions(
                        column_types=dict.fromkeys(names, pa.string()),
                        null_values=[""],
                        strings_can_be_null=True,
                    ),
                ):
                    empty = _empty_rows(batch)
                    empty_rows.note(empty)
                    chosen = pa.table(batch).select(places)
                    if self._padded:
                        chosen = pa.table(
                            list(map(pc.utf8_trim_whitespace, chosen.columns)),
                            names=chosen.column_names,
                        )
                    yield chosen.filter(~empty) if empty.any() else chosen
            except (pa.ArrowInvalid, UnicodeError) as error:
                if "Empty CSV" not in str(error) and "Could not skip" not in str(error):
                    # Arrow's own message quotes the row.
                    raise self._file.problem(_reason(error, ragged)) from None
        empty_rows.refuse_if_many(self._file)
        self.empty_rows = empty_rows.count


def _grid(lines: list[str], delimiter: str) -> list[tuple[list[str], int]]:
    """The first rows' cells, each with the number of lines up to its end."""
    csv.field_size_limit(max(csv.field_size_limit(), HEAD_BYTES))
    reader = csv.reader(lines, delimiter=delimiter)
    return [(cells, reader.line_num) for cells in islice(reader, HEAD_ROWS)]


def _regularity(rows: list[tuple[list[str], int]]) -> int:
    """How many rows have the commonest width, if that is more than one column."""
    widths = Counter(len(cells) for cells, _ in rows if cells)
    width, count = max(widths.items(), key=lambda item: item[::-1], default=(0, 0))
    return count if width > 1 else 0


def _empty_rows(batch: pa.RecordBatch) -> np.ndarray:
    if batch.num_columns == 1 or any(not column.null_count for column in batch.columns):
        return np.zeros(len(batch), bool)
    return np.all(
        [column.is_null().to_numpy(zero_copy_only=False) for column in batch.columns], axis=0
    )


def _reason(error: Exception, ragged: list[pa.csv.InvalidRow]) -> str:
    if ragged:
        row = ragged[0]
        return (
            f"has {row.actual_columns} fields in row {row.number:,}, and {row.expected_columns} in "
            "its header. Mend that row, or write the file again if it was cut off."
        )
    if "straddl" in str(error):
        return (
            f"has a row over the limit of {MAX_ROW_BYTES // 2**20} MB, or a quote that is never "
            "closed. Mend or drop it."
        )
    return "is not in one encoding throughout. Save it as UTF-8."
