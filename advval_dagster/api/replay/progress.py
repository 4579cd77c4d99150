"""One line that says how far a replay has come, in a terminal or a notebook."""

import logging
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager

WIDTH = 48  # of the longest line, so that each hides the one before it

log = logging.getLogger(__name__)


@contextmanager
def progress_line(wanted: bool | None) -> Iterator[Callable[[str], None]]:
    """With None, it is shown only where a person is watching. It is always logged."""
    if wanted is None:
        wanted = sys.stderr.isatty() or "ipykernel" in sys.modules

    def show(text: str) -> None:
        if wanted:
            print(f"\r{text:{WIDTH}}\r", end="", file=sys.stderr, flush=True)

    def report(text: str) -> None:
        log.debug(text)
        show(text)

    try:
        yield report
    finally:
        show("")
