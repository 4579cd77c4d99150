"""Progress and results for a person at a terminal."""

import logging
import sys
from collections.abc import Iterator
from contextlib import contextmanager

from rich.console import Console
from rich.padding import Padding
from rich.status import Status
from rich.table import Table
from rich.text import Text

from advval_dagster.report import words
from advval_dagster.report.advice import for_shell
from advval_dagster.result import LoadFault, Result

COLOURS = {"pass": "green", "warn": "yellow", "fail": "red"}
BAR_WIDTH = 30  # characters, for the largest fall in AUC
LARGEST_FALL = 0.5  # from an AUC of 1 to chance


class _StatusHandler(logging.Handler):
    def __init__(self, status: Status) -> None:
        super().__init__()
        self._status = status

    def emit(self, record: logging.LogRecord) -> None:
        self._status.update(Text(record.getMessage()))


@contextmanager
def progress(wanted: bool) -> Iterator[None]:
    if not (wanted and sys.stderr.isatty()):
        yield
        return
    log = logging.getLogger("advval_dagster")
    with Console(stderr=True).status("Starting") as status:
        handler = _StatusHandler(status)
        log.addHandler(handler)
        log.setLevel(logging.DEBUG)
        try:
            yield
        finally:
            log.removeHandler(handler)


def rendered(result: Result) -> str:
    """Every string goes in as `Text`, so that a column's name is never taken for markup.

    Lines that may hold advice are left for the terminal to wrap, so that they can be copied whole.
    """
    console = Console()
    if not console.is_terminal:
        return for_shell(words.summary(result))
    with console.capture() as capture:
        console.print(Text(words.headline(result), f"bold {COLOURS[result.verdict]}"))
        deciding, lesser = words.load_faults(result)
        for fault in deciding:
            _print_load_fault(console, fault)
        for place, culprit in enumerate(result.culprits, 1):
            console.print(Text(f"\n{place}. {words.blame(culprit)}", "bold"))
            remedy = f"   {for_shell(words.next_step(culprit, place, result))}"
            console.print(Text(remedy), soft_wrap=True)
        for fault in lesser:
            _print_load_fault(console, fault)
        console.print(Text(f"\n{words.measurement(result)}"))
        if result.culprits and words.auc_objects(result):
            console.print(Text("\nFall in AUC when shuffled, once the culprits above are gone:"))
            console.print(Padding(_bars(result), (0, 0, 1, 0)))
        for step in words.next_steps(result):
            console.print(Text(for_shell(step)), soft_wrap=True)
        for warning in words.warnings(result):
            console.print(Text(for_shell(warning), COLOURS["warn"]), soft_wrap=True)
        for note in words.notes(result):
            console.print(Text(for_shell(note), "dim"), soft_wrap=True)
    return capture.get().rstrip("\n")


def _print_load_fault(console: Console, fault: LoadFault) -> None:
    console.print(Text(f"\n{fault.explanation}", "bold"))
    console.print(Text(f"   {for_shell(fault.remedy)}"), soft_wrap=True)


def _bars(result: Result) -> Table:
    table = Table(box=None, show_header=False, padding=(0, 1, 0, 0))
    for culprit in result.culprits:
        bar = "█" * round(BAR_WIDTH * min(max(culprit.importance / LARGEST_FALL, 0), 1))
        table.add_row(
            Text(repr(culprit.column)),
            f"{culprit.importance:.3f}",
            Text(bar, COLOURS[result.verdict]),
        )
    return table
