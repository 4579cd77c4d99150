"""The commands' arguments. The flags for settings are derived from `Settings`."""

import argparse
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NoReturn, get_args, get_origin

from advval_dagster.cli import replay
from advval_dagster.errors import InputError
from advval_dagster.report.advice import FIELD_SEPARATOR
from advval_dagster.settings import Acceptance, Settings, plain_fields

TABLES = (
    "a CSV, TSV, Parquet, Feather, JSON Lines or Excel file, a Parquet folder, a URL of one, or a "
    "database's URL#table"
)
STATUSES = "exit status: 0 pass or warn, 1 fail, 2 could not evaluate"
WRITTEN = "exit status: 0 if the file was written, 2 if not"
ESTIMATED = "exit status: 0 with an expected score, 2 without one"


class Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise InputError(f"{message}. See {self.prog} --help.")


def parser() -> Parser:
    root = Parser(
        prog="advval",
        description="Find whether train and test splits match, and which column is to blame.",
        epilog=STATUSES,
    )
    commands = root.add_subparsers(dest="command", required=True)
    check = _command(commands, "check", "Compare two tables.")
    assess = _command(
        commands, "assess", "Estimate a model's score on test, and price each remedy.", ESTIMATED
    )
    past = _command(commands, "replay", replay.PURPOSE, replay.STATUSES, tables=["table"])
    replay.add_arguments(past)
    for command in (check, assess, past):
        command.add_argument(
            "--html", type=Path, metavar="FILE", help="Write the report as a page."
        )
    weights = _command(commands, "weights", "Weigh each training row so that train resembles test.")
    rows = _command(commands, "rows", "Write the rows of test that have a defect.", WRITTEN)
    stand_in = _command(
        commands,
        "baseline",
        "Write a small file that stands in for train. It holds sampled rows.",
        WRITTEN,
        tables=["train"],
    )
    for command, holding in (
        (stand_in, "to pass as TRAIN later"),
        (weights, "in train's row order"),
        (rows, "with each row's broken column and reason"),
    ):
        command.add_argument(
            "--out",
            type=Path,
            metavar="FILE",
            required=True,
            help=f"A .csv or .parquet file, {holding}.",
        )
    return root


def settings_of(arguments: argparse.Namespace) -> Settings:
    given = {}
    for name, field in plain_fields().items():
        if (value := getattr(arguments, name)) is not None:
            given[name] = dict(value) if get_origin(field.type) is dict else value
    if words := given.get("prediction"):
        pairs = (word.partition("=")[::2] for word in words)
        given["prediction"] = dict(pairs) if words[1:] else words[0]
    return Settings().updated(**given)


def _command(
    commands: Any,
    name: str,
    purpose: str,
    statuses: str = STATUSES,
    tables: Sequence[str] = ("train", "test"),
) -> Parser:
    command = commands.add_parser(name, help=purpose, description=purpose, epilog=statuses)
    for table, text in zip(tables, (TABLES, "likewise"), strict=False):
        command.add_argument(table, metavar=table.upper(), help=text)
    command.add_argument(
        "--json", action="store_true", help="Print the result as JSON, and nothing else."
    )
    flags = command.add_argument_group("settings")
    for setting, (plain, description) in plain_fields().items():
        how: dict[str, Any] = {"type": plain}
        if get_origin(plain) is list:
            how = {
                "type": get_args(plain)[0],
                "action": "extend",
                "nargs": "+",
                "metavar": "COLUMN",
            }
        elif get_origin(plain) is dict:
            how = {"type": _pair, "action": "extend", "nargs": "+", "metavar": "COLUMN=DAY"}
            if get_args(plain)[1] is not str:
                how |= {"type": _pair_with_fields, "metavar": f"COLUMN=DAY[{FIELD_SEPARATOR}KIND]"}
        elif setting == "prediction":
            how = {"action": "extend", "nargs": "+", "metavar": "[CLASS=]COLUMN"}
        elif plain is bool:
            how = {"action": argparse.BooleanOptionalAction}
        if default := Settings.model_fields[setting].default:
            description += f" Default: {default}."
        flags.add_argument(
            f"--{setting.replace('_', '-')}", help=description.replace("%", "%%"), **how
        )
    return command


def _pair(text: str) -> tuple[str, str]:
    name, equals, value = text.rpartition("=")
    if not equals:
        raise argparse.ArgumentTypeError(f"write {text!r} as COLUMN=DAY, such as price=2027-03-01")
    return name, value


def _pair_with_fields(text: str) -> tuple[str, str | dict[str, str]]:
    name, value = _pair(text)
    fields = value.split(FIELD_SEPARATOR, len(Acceptance.model_fields) - 1)
    return name, dict(zip(Acceptance.model_fields, fields, strict=False)) if fields[1:] else value
