"""The gate as a Great Expectations expectation. Importing this module registers it."""

from typing import TYPE_CHECKING, Any, ClassVar

from great_expectations.compatibility import pydantic
from great_expectations.execution_engine import SqlAlchemyExecutionEngine
from great_expectations.expectations.expectation import BatchExpectation
from great_expectations.render import (
    LegacyDiagnosticRendererType,
    LegacyRendererType,
    RenderedStringTemplateContent,
)
from great_expectations.render.renderer.renderer import renderer

from advval_dagster.errors import InputError
from advval_dagster.report import words
from advval_dagster.settings import Settings, plain_fields
from advval_dagster.tables.sources.database_url import is_database
from advval_dagster.tables.warehouses.connections import sharing_connections

IN_A_DATABASE = "a table in a database"

if TYPE_CHECKING:
    _WithSettings = BatchExpectation
else:
    _WithSettings = pydantic.create_model(
        "_WithSettings",
        __base__=BatchExpectation,
        **{
            name: (Any, pydantic.Field(None, description=field.description))
            for name, field in plain_fields().items()
        },
    )


class ExpectTableToBeIndistinguishableFrom(_WithSettings):
    """Expect that a classifier cannot tell the batch's rows from those of `reference`.

    Args:
        reference: The path or URL of the training split, or a database's `URL#table`. A suite is
            saved with its arguments, so give a URL that holds a password as `${VARIABLE}#table`.
        **settings: Fields of `Settings`, in forms that a saved suite can hold.

    Returns:
        On validation, success unless the verdict is fail or there is none. `observed_value` is
        the AUC, and `details` holds the `summary` and the `result`.

    Example:
        .. code-block:: python

            batch.validate(
                ExpectTableToBeIndistinguishableFrom(reference="train.parquet", target="late")
            )
    """

    reference: str
    success_keys: ClassVar[tuple[str, ...]] = ("reference", *Settings.model_fields)

    @pydantic.root_validator(pre=True)
    def _as_json(cls, values: dict[str, Any]) -> dict[str, Any]:
        """Refuse bad settings now, and keep the others in the form in which a suite is saved."""
        given = {
            name: values[name] for name in Settings.model_fields if values.get(name) is not None
        }
        settings = Settings().updated(**given).model_dump(mode="json", include=set(given))
        Settings().updated(**settings)  # an estimator would be saved as its name alone
        return (
            values
            | settings
            | ({"reference": str(values["reference"])} if "reference" in values else {})
        )

    def metrics_validate(self, *arguments: Any, **options: Any) -> Any:
        """A result repeats the arguments, and travels further than the suite."""
        outcome = super().metrics_validate(*arguments, **options)
        if outcome.expectation_config and "://" in self.reference and is_database(self.reference):
            outcome.expectation_config.kwargs["reference"] = IN_A_DATABASE
        return outcome

    def _validate(
        self, metrics: Any, runtime_configuration: Any = None, execution_engine: Any = None
    ) -> dict[str, Any]:
        from advval_dagster.api.validation import validate

        given = {
            name: value
            for name in Settings.model_fields
            if (value := getattr(self, name)) is not None
        }
        try:
            with sharing_connections():
                result = validate(self.reference, self._batch(execution_engine), **given)
        except InputError as error:
            return {
                "success": False,
                "result": {"details": {"summary": f"Could not evaluate: {error}"}},
            }
        details = {"summary": words.summary(result), "result": result.to_dict()}
        return {
            "success": result.verdict != "fail",
            "result": {
                "observed_value": result.auc if result.has_auc else None,
                "details": details,
            },
        }

    def _batch(self, execution_engine: Any) -> Any:
        batch = execution_engine.get_domain_records({"batch_id": self.batch_id})
        if not isinstance(execution_engine, SqlAlchemyExecutionEngine):
            return batch
        from advval_dagster.tables.sources.sql import open_sql

        return open_sql(batch, execution_engine.get_connection, "test")

    @classmethod
    @renderer(renderer_type=LegacyRendererType.PRESCRIPTIVE)
    def _prescriptive_renderer(
        cls, configuration: Any = None, result: Any = None, runtime_configuration: Any = None
    ) -> list[RenderedStringTemplateContent]:
        reference = (configuration or result.expectation_config).kwargs["reference"]
        name = reference.partition("?")[0].rstrip("/").rpartition("/")[2]  # a URL may hold secrets
        name = IN_A_DATABASE if is_database(reference) else name
        rule = f"A classifier must not be able to tell these rows from those of {name}"
        return [_paragraph(f"{rule}, and no column may be broken.")]

    @classmethod
    @renderer(renderer_type=LegacyDiagnosticRendererType.UNEXPECTED_STATEMENT)
    def _diagnostic_unexpected_statement_renderer(
        cls, configuration: Any = None, result: Any = None, runtime_configuration: Any = None
    ) -> list[Any]:
        summary = (result.result or {}).get("details", {}).get("summary")
        if summary is None:
            return super()._diagnostic_unexpected_statement_renderer(
                configuration=configuration, result=result
            )
        return [_paragraph(line) for line in summary.splitlines()]

    @classmethod
    @renderer(renderer_type=LegacyDiagnosticRendererType.OBSERVED_VALUE)
    def _diagnostic_observed_value_renderer(
        cls, configuration: Any = None, result: Any = None, runtime_configuration: Any = None
    ) -> str:
        observed = result.result or {}
        found, auc = observed.get("details", {}).get("result", {}), observed.get("observed_value")
        blamed = len(found.get("culprits", ()))
        # What failed comes first, for the AUC may be low on a bad day.
        parts = [
            "a fault in the load" if found.get("load_faults") else None,
            f"{blamed} column{'s' * (blamed > 1)} to blame" if blamed else None,
            None if auc is None else f"AUC {auc:.3f}",
        ]
        return "; ".join(filter(None, parts)) or "--"


def _paragraph(text: str) -> RenderedStringTemplateContent:
    """Data Docs escape a template's parameters, and not the template."""
    template = {"template": "$text", "params": {"text": text}, "tag": "p"}
    return RenderedStringTemplateContent(string_template=template)
