"""Run a command, and turn its outcome into an exit status."""

import json
import os
import sys
from argparse import Namespace
from collections.abc import Callable, Sequence
from typing import Any

from advval_dagster.cli import replay
from advval_dagster.cli.arguments import parser, settings_of
from advval_dagster.errors import InputError
from advval_dagster.report.advice import for_shell

COULD_NOT_EVALUATE, INTERRUPTED = 2, 130


def main(argv: Sequence[str] | None = None) -> int:
    try:
        arguments = parser().parse_args(argv)
        return COMMANDS[arguments.command](arguments)
    except InputError as error:
        typed = sys.argv[1:] if argv is None else argv
        print(f"advval: {for_shell(str(error), verbatim=typed)}", file=sys.stderr)
        return COULD_NOT_EVALUATE
    except KeyboardInterrupt:
        return INTERRUPTED
    except Exception:  # Python's own status for a crash is 1, which here means "fail"
        sys.excepthook(*sys.exc_info())
        return COULD_NOT_EVALUATE


def _check(arguments: Namespace) -> int:
    from advval_dagster.cli.terminal import rendered

    return int(_reported(arguments, "validate", rendered).verdict == "fail")


def _assess(arguments: Namespace) -> int:
    found = _reported(arguments, "assess", lambda found: for_shell(str(found)))
    return COULD_NOT_EVALUATE if found.expected_score is None else 0


def _replay(arguments: Namespace) -> int:
    _say(replay.run(arguments, settings_of(arguments)))
    return 0


def _reported(arguments: Namespace, entry_point: str, as_text: Callable[[Any], str]) -> Any:
    """What that function of the API gives, once it is printed and any page is written."""
    from advval_dagster.cli import terminal
    from advval_dagster.report.files import refuse_bad_destination, written_whole

    settings = settings_of(arguments)
    if arguments.html:
        refuse_bad_destination(arguments.html, [arguments.train, arguments.test])
    with terminal.progress(not arguments.json):
        import advval_dagster

        found = getattr(advval_dagster, entry_point)(arguments.train, arguments.test, settings)
        if arguments.html:
            with written_whole(arguments.html) as draft:
                draft.write_text(found.to_html(), encoding="utf-8")
    _say(json.dumps(found.to_dict()) if arguments.json else as_text(found))
    return found


def _weights(arguments: Namespace) -> int:
    from advval_dagster.cli import terminal
    from advval_dagster.report.files import refuse_bad_destination
    from advval_dagster.report.words import weights_description

    settings = settings_of(arguments)
    refuse_bad_destination(arguments.out, [arguments.train, arguments.test])
    with terminal.progress(not arguments.json):
        from advval_dagster.cli.weights_file import write_weights

        fit = write_weights(arguments.train, arguments.test, settings, arguments.out)
    stored = vars(fit) | {"result": fit.result.to_dict()}
    _say(
        json.dumps(stored)
        if arguments.json
        else f"{for_shell(weights_description(fit))}\nWrote {arguments.out}"
    )
    return int(fit.verdict == "fail")


def _rows(arguments: Namespace) -> int:
    return _written(arguments, "write_flagged_rows", arguments.train, arguments.test)


def _baseline(arguments: Namespace) -> int:
    return _written(arguments, "write_baseline", arguments.train)


def _written(arguments: Namespace, writer: str, *tables: str) -> int:
    """Run that function of `frame_files`, and print what it says of the file."""
    from advval_dagster.cli import terminal
    from advval_dagster.report.files import refuse_bad_destination

    settings = settings_of(arguments)
    refuse_bad_destination(arguments.out, list(tables))
    with terminal.progress(not arguments.json):
        from advval_dagster.cli import frame_files

        counts, text = getattr(frame_files, writer)(*tables, settings, arguments.out)
    _say(json.dumps(counts) if arguments.json else f"{text}\nWrote {arguments.out}")
    return 0


COMMANDS = {
    "check": _check,
    "assess": _assess,
    "replay": _replay,
    "weights": _weights,
    "rows": _rows,
    "baseline": _baseline,
}


def _say(text: str) -> None:
    encoding = sys.stdout.encoding or "utf-8"
    try:
        print(text.encode(encoding, "backslashreplace").decode(encoding), flush=True)
    except BrokenPipeError:  # as with `| head`; the status must still be the verdict's
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
