"""A result as HTML."""

from jinja2 import Environment, PackageLoader, StrictUndefined

from advval_dagster.report import charts, words
from advval_dagster.report.side_checks import side_checks
from advval_dagster.result import Result

PICTURED_CULPRITS = 8

_TEMPLATES = Environment(
    loader=PackageLoader(__package__, "templates"),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)


def page(result: Result) -> str:
    return _render("page.html", result)


def fragment(result: Result) -> str:
    """The page's body, with styles that touch nothing around it."""
    return _render("report.html", result)


def _render(template: str, result: Result) -> str:
    return _TEMPLATES.get_template(template).render(
        result=result,
        headline=words.headline(result),
        measurement=words.measurement(result),
        next_steps=list(words.next_steps(result)),
        notes=list(words.notes(result)),
        steps=[
            ("all", result.auc),
            *((f"without {c.column}", c.auc_without) for c in result.culprits),
        ],
        checks=list(side_checks(result)),
        probability_chart=charts.probability_chart(result),
        importance_chart=charts.importance_chart(result),
        culprit_charts=[charts.culprit_chart([one]) for one in result.culprits[:PICTURED_CULPRITS]],
    )
