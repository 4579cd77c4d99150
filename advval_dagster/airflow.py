"""The gate as an Airflow operator."""

from collections.abc import Callable, Sequence
from inspect import Parameter, Signature, signature
from pathlib import Path
from typing import Any

from airflow.sdk import BaseOperator
from airflow.sdk.exceptions import AirflowFailException

from advval_dagster.errors import InputError, ReadError
from advval_dagster.report import words
from advval_dagster.report.files import refuse_bad_destination, written_whole
from advval_dagster.settings import Settings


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
        html: A local path for the report. Templated.
        **kwargs: Fields of `Settings`, and Airflow's usual arguments. Either may come from
            `default_args`, `partial` or `expand`.

    Returns:
        The result's `to_dict()`, in XCom as `return_value`, on failure too.

    Example:
        .. code-block:: python

            AdversarialValidationOperator.partial(
                task_id="gate", train="train.parquet", target="late"
            ).expand(test=["north.parquet", "south.parquet"])
    """

    template_fields: Sequence[str] = ("train", "test", "html")

    @_taking_settings
    def __init__(self, *, train: Any, test: Any, html: Any = None, **kwargs: Any) -> None:
        given = {name: kwargs.pop(name) for name in Settings.model_fields if name in kwargs}
        settings = Settings().updated(**given)
        super().__init__(**kwargs)
        self.train = train
        self.test = test
        self.html = html
        self.settings = settings

    def execute(self, context: Any) -> None:
        from advval_dagster.api import validate  # kept out of the scheduler's parsing

        try:
            if self.html:
                refuse_bad_destination(Path(self.html), [self.train, self.test])
            result = validate(self.train, self.test, self.settings)
            self.log.info("%s", words.summary(result))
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
