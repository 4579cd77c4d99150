"""The texts that programs write for a missing value."""

import re

MISSING_MARKERS = (
    *("NA", "N/A", "n/a", "#N/A", "<NA>", "NULL", "null"),
    *("NaN", "nan", "NaT", "None", "\\N", "."),
)
ANY_MARKER = f"(?i:{'|'.join(map(re.escape, MISSING_MARKERS))})"
# These stand in for a missing value too, but no reader takes them for one.
STAND_IN_WORDS = (
    *("nil", "unk", "unknown", "missing", "undefined", "unspecified", "default", "tbd"),
    *("blank", "empty", "error", "err", "invalid"),
)
STAND_INS = sorted({"", "-", "?", *STAND_IN_WORDS, *map(str.lower, MISSING_MARKERS)})
