"""`advval replay`: its own arguments, and what it does."""

import json
from argparse import ArgumentParser, Namespace

from advval_dagster.report.advice import for_shell
from advval_dagster.report.files import refuse_bad_destination, written_whole
from advval_dagster.result.replay import DEFAULT_LOOKBACK, DEFAULT_PERIODS
from advval_dagster.settings import Settings

PURPOSE = "Judge each past period of a table as a gate would have. It needs --time-column."
STATUSES = "exit status: 0 replayed, whatever the verdicts, 2 could not evaluate"


def add_arguments(command: ArgumentParser) -> None:
    command.add_argument(
        "--lookback",
        type=int,
        default=DEFAULT_LOOKBACK,
        help="How many earlier periods each one is compared with. Default: %(default)s.",
    )
    command.add_argument(
        "--periods",
        type=int,
        default=DEFAULT_PERIODS,
        help="How many of the latest periods to judge. Default: %(default)s.",
    )


def run(arguments: Namespace, settings: Settings) -> str:
    """Writes any page, and gives the text to print."""
    if arguments.html:
        refuse_bad_destination(arguments.html, [arguments.table])
    from advval_dagster.api.replay.entry import replay

    found = replay(
        arguments.table, settings, lookback=arguments.lookback, periods=arguments.periods
    )
    if arguments.html:
        with written_whole(arguments.html) as draft:
            draft.write_text(found.to_html(), encoding="utf-8")
    if arguments.json:
        return json.dumps(found.to_dict())
    ending = (
        f"Wrote {arguments.html}"
        if arguments.html
        else "Add --html FILE for a page with every diagnosis, and the code that sets up the gate."
    )
    return f"{for_shell(str(found))}\n{ending}"
