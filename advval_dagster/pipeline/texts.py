"""Dagster shows a check's description as Markdown, and descriptions hold users' text."""

import re

MARKUP = re.compile(r"[\\<*~`&@$|#]|\][(:\[]|://|www\.|(?<![^\W_])_|_(?![^\W_])")


def as_markdown(text: str) -> str:
    """A paragraph for each line. A line that could be taken for markup is set as code."""
    return "\n\n".join(
        _as_code(line) if MARKUP.search(line) else line for line in text.splitlines()
    )


def _as_code(line: str) -> str:
    fence = "`" * (1 + max(map(len, re.findall("`+", line)), default=0))
    return f"{fence} {line} {fence}"
