"""The texts that programs write for a missing value."""

import re

MISSING_MARKERS = (
    *("NA", "N/A", "n/a", "#N/A", "<NA>", "NULL", "null"),
    *("NaN", "nan", "NaT", "None", "\\N", "."),
)
ANY_MARKER = f"(?i:{'|'.join(map(re.escape, MISSING_MARKERS))})"
