"""A replay as HTML."""

from collections.abc import Iterator, Sequence
from itertools import groupby
from typing import NamedTuple

from jinja2 import Environment, PackageLoader, StrictUndefined

from advval_dagster.report.replay import plots, words
from advval_dagster.result import Verdict, worst
from advval_dagster.result.replay import PeriodFigures, Replay
from advval_dagster.result.wording import percent

CHARTED_CAUSES = 6  # of an incident: one that lasts gathers many
AXIS_LABELS = 4  # as many dates as fit a phone

_TEMPLATES = Environment(
    loader=PackageLoader(__package__, "templates"),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)


class GridCell(NamedTuple):
    """`length` periods from `first` on. An alarm has the number of its incident, from 1."""

    first: int
    length: int
    verdict: Verdict | None
    incident: int | None
    title: str


class GridRow(NamedTuple):
    """`cells` leave out the periods that passed."""

    name: str
    cells: list[GridCell]
    plots: list[plots.LinePlot]
    stops: int
    warnings: int


def render(found: Replay, template: str) -> str:
    names = [words.name(found, period.start) for period in found.periods]
    numbers = {
        period.start: number
        for number, incident in enumerate(found.incidents, 1)
        for period in incident.periods
    }
    incidents = [numbers.get(period.start) for period in found.periods]

    def row(
        name: str, verdicts: Sequence[Verdict | None], statistics: Sequence[PeriodFigures] = ()
    ) -> GridRow:
        tones = [None if verdict == "pass" else verdict for verdict in verdicts]
        drawn = (plots.line_plot(s.name, s.unit, names, s.values, tones) for s in statistics)
        cells = list(_cells(verdicts, incidents, names))
        alarms = verdicts.count("fail"), verdicts.count("warn")
        return GridRow(name, cells, list(filter(None, drawn)), *alarms)

    rows = PeriodFigures(name="rows", unit="number", values=tuple(p.rows for p in found.periods))
    loads = [
        None if period.problem else worst(fault.verdict for fault in period.load_faults)
        for period in found.periods
    ]
    columns = [
        row(one.name, [period.verdict_of(one.name) for period in found.periods], one.statistics)
        for one in found.columns
    ]
    marked = {round(step * (len(names) - 1) / (AXIS_LABELS - 1)) for step in range(AXIS_LABELS)}
    return _TEMPLATES.get_template(template).render(
        found=found,
        words=words,
        plots=plots,
        percent=percent,
        unit=words.unit(found),
        gate=row("The verdict", [period.verdict for period in found.periods]),
        load=row("The load", loads, [rows]),
        columns=sorted(columns, key=lambda one: (-one.stops, -one.warnings)),
        axis=[(at, names[at]) for at in sorted(marked)],
        charted_causes=CHARTED_CAUSES,
    )


def _cells(
    verdicts: Sequence[Verdict | None], incidents: Sequence[int | None], names: Sequence[str]
) -> Iterator[GridCell]:
    runs = groupby(range(len(names)), lambda at: (verdicts[at], incidents[at]))
    for (verdict, incident), run in runs:
        if verdict != "pass":
            places = list(run)
            when = " to ".join(dict.fromkeys([names[places[0]], names[places[-1]]]))
            title = f"{when}: {words.OUTCOMES[verdict]}"
            yield GridCell(places[0], len(places), verdict, incident, title)
