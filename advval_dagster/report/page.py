"""A result as HTML."""

from jinja2 import Environment, PackageLoader, StrictUndefined

from advval_dagster.report import charts, scores, words
from advval_dagster.report.advice import advice_in, as_flags
from advval_dagster.report.columns import column_rows
from advval_dagster.report.grid import grid_of
from advval_dagster.report.period_charts import grid_chart, history_chart
from advval_dagster.report.ranking import ranking
from advval_dagster.result import Result
from advval_dagster.result.assessment import Assessment

PICTURED_CULPRITS = 8  # each picture takes a tenth of a second to draw

_TEMPLATES = Environment(
    loader=PackageLoader(__package__, "templates"),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)


def page(result: Result, assessment: Assessment | None = None) -> str:
    return _render("page.html", result, assessment)


def fragment(result: Result, assessment: Assessment | None = None) -> str:
    """The page's body, with styles that touch nothing around it."""
    return _render("report.html", result, assessment)


def _flags(text: str) -> str:
    """A page is read away from its host, so it gives advice in the shell's form as well."""
    return " ".join(as_flags(advice) for advice in advice_in(text) if advice.has_value)


def _render(template: str, result: Result, assessment: Assessment | None) -> str:
    pictured = result.culprits[:PICTURED_CULPRITS]
    has_history = bool(result.periods and result.periods.recent)
    saw_something = charts.classifier_saw_something(result)
    return _TEMPLATES.get_template(template).render(
        result=result,
        assessment=assessment,
        scores=scores,
        score_chart=assessment and charts.score_chart(assessment),
        headline=words.headline(result),
        first_problem=_first_problem(result),
        measurement=words.measurement(result),
        load_faults=words.load_faults(result),
        # A priced remedy says better what to do than the general advice.
        next_steps=[] if assessment and assessment.best_remedy else list(words.next_steps(result)),
        notes=list(words.notes(result)),
        flags=_flags,
        ranking=ranking(result),
        auc_objects=words.auc_objects(result),
        columns=column_rows(result),
        grid_chart=has_history and grid_chart(grid_of(result)),
        probability_chart=saw_something and charts.probability_chart(result),
        importance_chart=saw_something and charts.importance_chart(result),
        culprit_charts=[charts.culprit_chart([one]) for one in pictured],
        history_chart=history_chart,
    )


def _first_problem(result: Result) -> str | None:
    deciding = [fault.explanation for fault in words.load_faults(result)[0]]
    return next(iter([*deciding, *map(words.blame, result.culprits)]), None)
