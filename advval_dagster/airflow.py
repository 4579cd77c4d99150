"""The gate as an Airflow operator."""

import re
from collections.abc import Callable, Sequence
from inspect import Parameter, Signature, signature
from pathlib import Path
from typing import Any

from airflow.sdk import BaseHook, BaseOperator
from airflow.sdk.exceptions import AirflowFailException, AirflowNotFoundException

from advval_dagster.errors import InputError, ReadError
from advval_dagster.report import words
from advval_dagster.report.files import refuse_bad_destination, written_whole
from advval_dagster.settings import Settings

# `orders`, `shop.orders` or `shop."Orders/2027"`. A path or a URL has a slash, a colon or a `$`.
TABLE_NAME = re.compile(r'(?:"[^"]*"|[^"/\\:#$])+')


def _taking_settings(init: Callable[..., None]) -> Callable[..., None]:
    """Airflow reads the signature to learn what `partial`, `expand` and `default_args` may give."""
    *own, rest = signature(init).parameters.values()
    settings = [
        Parameter(name, Parameter.KEYWORD_ONLY, default=field.default)
        for name, field in Settings.model_fields.items()
    ]
    init.__signature__ = Signature([*own, *settings, rest])  # type: ignore[attr-defined]
    return init


class AdversarialValidationOperator(BaseOperator):
    """Fail, with no retry, if two tables do not match.

    Args:
        train: The training split's path or URL, or a database's `URL#table`. Templated.
        test: The test split's, likewise.
        conn_id: The id of an Airflow connection to a database. With it, a split may be the name
            of a table there, such as `shop.orders`. Templated.
        html: A local path for the report. Templated.
        **kwargs: Fields of `Settings`, and Airflow's usual arguments. Either may come from
            `default_args`, `partial` or `expand`.

    Returns:
        The result's `to_dict()`, in XCom as `return_value`, on failure too, unless
        `do_xcom_push` is False.

    Example:
        .. code-block:: python

            AdversarialValidationOperator.partial(
                task_id="gate", train="train.parquet", target="late"
            ).expand(test=["north.parquet", "south.parquet"])
    """

    template_fields: Sequence[str] = ("train", "test", "conn_id", "html")

    @_taking_settings
    def __init__(
        self, *, train: Any, test: Any, conn_id: str | None = None, html: Any = None, **kwargs: Any
    ) -> None:
        given = {name: kwargs.pop(name) for name in Settings.model_fields if name in kwargs}
        settings = Settings().updated(**given)
        super().__init__(**kwargs)
        self.train = train
        self.test = test
        self.conn_id = conn_id
        self.html = html
        self.settings = settings

    def execute(self, context: Any) -> None:
        from advval_dagster.api.validation import validate  # kept out of the scheduler's parsing

        try:
            train, test = (_located(split, self.conn_id) for split in (self.train, self.test))
            if self.html:
                refuse_bad_destination(Path(self.html), [train, test])
            result = validate(train, test, self.settings)
            self.log.info("%s", words.summary(result))
            if self.do_xcom_push:  # Airflow pushes what is returned, and a failure returns nothing
                context["ti"].xcom_push(key="return_value", value=result.to_dict())
            if self.html:
                with written_whole(Path(self.html)) as draft:
                    draft.write_text(result.to_html(), encoding="utf-8")
        except ReadError:
            raise
        except InputError as error:
            raise AirflowFailException(f"Could not evaluate: {error}") from None
        if result.verdict == "fail":
            raise AirflowFailException(words.summary(result))


def _located(split: Any, conn_id: str | None) -> Any:
    """A table's name as `URL#table`. A file stays one, since `default_args` may give the id."""
    if not (conn_id and isinstance(split, str) and _is_table_name(split)):
        return split
    return f"{_database_url(conn_id)}#{split}"


def _is_table_name(split: str) -> bool:
    from advval_dagster.tables.files.formats import READERS
    from advval_dagster.tables.sources.path import WORKBOOK

    is_file = any(one in READERS or WORKBOOK.fullmatch(one) for one in Path(split.lower()).suffixes)
    return bool(TABLE_NAME.fullmatch(split)) and not is_file


def _database_url(conn_id: str) -> str:
    from advval_dagster.tables.sources.database_url import is_database

    try:
        connection = BaseHook.get_connection(conn_id)
    except AirflowNotFoundException:
        # A secrets backend that is down looks the same, so the task may be tried again.
        raise ReadError(
            f"Airflow has no connection {conn_id!r}. Add it, or correct conn_id."
        ) from None
    # A generic connection names its database in its host, as in clickhouse://host.
    url = connection.get_uri().removeprefix("generic://")
    if not is_database(url):
        raise InputError(
            f"The connection {conn_id!r} is of type {connection.conn_type!r}, which is not a "
            "database that the gate reads. Use one that is, or give the split as URL#table."
        )
    return url
