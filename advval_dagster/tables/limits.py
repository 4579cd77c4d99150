"""Sizes past which input is refused at once. All lie well above real use."""

MEGABYTE = 2**20

MAX_COLUMNS = 10_000  # a wider table is likely a matrix on its side, or a file with no line breaks
MAX_NAME_LENGTH = 1000  # names are repeated in results, whose size the hosts limit
MAX_DEPTH = 10  # of fields within fields; a dict that holds itself has no end
MAX_SAMPLE_CELLS = 200_000_000  # 1.6 GB as floats
MAX_VECTOR_NUMBERS = 2 * MAX_SAMPLE_CELLS  # in one column's sample: as much memory, in float32
MAX_ROW_BYTES = 2 * MEGABYTE  # of a text file's row, or any cell: an open quote cannot fill memory
MAX_WORKBOOK_BYTES = 200 * MEGABYTE  # a workbook is read whole, into many times its size
