"""The gate as an Airflow operator."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from airflow.sdk import BaseOperator
from airflow.sdk.exceptions import AirflowFailException

from advval_dagster.errors import InputError, ReadError
from advval_dagster.report import words
from advval_dagster.report.files import refuse_bad_destination, written_whole
from advval_dagster.settings import Settings


class AdversarialValidationOperator(BaseOperator):
    """Fail, with no retry, if the tables at the paths or URLs `train` and `test` do not match.

    The result goes to XCom as `return_value`, on failure too. `html` is a path for the report.
    Any field of `Settings` may be given beside the usual arguments, or in `default_args`.
    """

    template_fields: Sequence[str] = ("train", "test", "html")

    def __init__(self, *, train: Any, test: Any, html: Any = None, **kwargs: Any) -> None:
        offered = (kwargs.get("default_args") or {}) | kwargs
        settings = Settings().updated(
            **{name: offered[name] for name in Settings.model_fields if name in offered}
        )
        super().__init__(
            **{name: value for name, value in kwargs.items() if name not in Settings.model_fields}
        )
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
            raise AirflowFailException(words.description(result))
