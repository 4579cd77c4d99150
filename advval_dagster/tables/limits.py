"""Sizes past which input is refused at once. All lie well above real use."""

MAX_COLUMNS = 10_000
MAX_NAME_LENGTH = 1000
MAX_SAMPLE_CELLS = 200_000_000
MAX_ROW_BYTES = 2 * 2**20  # of a text file; also the most for any one cell
MAX_WORKBOOK_BYTES = 200 * 2**20
