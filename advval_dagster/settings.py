"""Every option, declared once."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from datetime import date
from difflib import get_close_matches
from functools import reduce
from operator import or_
from types import GenericAlias
from typing import Annotated, Any, Literal, NamedTuple, Self, TypedDict

from pydantic import (
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    PlainSerializer,
    TypeAdapter,
    ValidationError,
    WrapValidator,
    model_validator,
)

from advval_dagster.errors import InputError

MIN_ROWS = 50
DEFAULT_MAX_AUC = 0.65
DEFAULT_WARN_AUC = 0.55
WHOLE_TABLE = "*"
MADE_SCORER = re.compile(r"make_scorer\((\w+)(, greater_is_better=False)?")  # how one prints
PERIOD_SECONDS = {
    "minute": 60,
    "hour": 3600,
    "day": 86_400,
    "week": 7 * 86_400,
    "month": 2_629_746,
    "quarter": 3 * 2_629_746,
    "year": 12 * 2_629_746,
}

Cause = Literal[
    "unit",
    "offset",
    "time",
    "missing",
    "placeholder",
    "labels",
    "precision",
    "truncated",
    "spread",
    "relation",
    "frozen",
    "swapped",
    "length",
    "norm",
    "direction",
    "distribution",
    "schema",
    "load",
]
Names = Annotated[
    tuple[str, ...], BeforeValidator(lambda given: (given,) if isinstance(given, str) else given)
]


def _name_or_estimator(given: Any, as_name: Any) -> Any:
    scores = hasattr(given, "predict_proba") or hasattr(given, "decision_function")
    return given if scores and hasattr(given, "get_params") else as_name(given)


ClassifierName = Annotated[
    Literal["xgboost", "random_forest"],
    WrapValidator(_name_or_estimator),
    PlainSerializer(lambda given: given if isinstance(given, str) else type(given).__name__),
]


def _name_or_scorer(given: Any, as_name: Any) -> Any:
    return given if callable(given) else as_name(given)


def scorer_name(scorer: Any) -> str:
    """What a result calls a scikit-learn scorer, or a function that serves as one."""
    if isinstance(scorer, str):
        return scorer
    if made := MADE_SCORER.match(repr(scorer)):
        return f"neg_{made[1]}" if made[2] else made[1]
    return getattr(scorer, "__name__", type(scorer).__name__)


ScorerName = Annotated[str, WrapValidator(_name_or_scorer), PlainSerializer(scorer_name)]


def _column_or_columns(given: Any, as_either: Any) -> str | dict[str, str]:
    """A class may be any value, and JSON's keys are texts."""
    if isinstance(given, Mapping) and len(set(map(str, given.values()))) == len(given) > 1:
        return {str(label): str(column) for label, column in given.items()}
    if isinstance(given, str | int):
        return str(given)
    raise ValueError("give one column's name, or map each class to a column of its own")


class Acceptance(BaseModel):
    """An entry of `accept`: a column's drift, and its defect of this `kind`, are waived."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    until: date
    kind: Cause | None = None


def _day_or_acceptance(given: Any, as_either: Any) -> date | Acceptance:
    """The form is chosen first, so that a mistake gets one message and not one for each form."""
    if not isinstance(given, Mapping | Acceptance):
        return TypeAdapter(date).validate_python(given)
    entry = as_either(Acceptance.model_validate(given))
    return entry if entry.kind else entry.until


class Settings(BaseModel):
    """What to compare, and how strictly."""

    model_config = ConfigDict(frozen=True, extra="forbid", coerce_numbers_to_str=True)

    target: str | None = Field(
        None, description="The label column. It is not compared, and one side may lack it."
    )
    prediction: Annotated[str | dict[str, str], WrapValidator(_column_or_columns)] | None = Field(
        None,
        description="The column of a deployed model's logged output: an amount, or for two "
        "classes the probability of the later one in sorted order. For more classes, map each "
        "class to its column.",
    )
    scoring: ScorerName | None = Field(
        None,
        description="The scikit-learn scorer that `assess` and the check `score_as_expected` use. "
        "Unset, it is roc_auc for two classes, accuracy for more, and neg_mean_absolute_error for "
        "an amount.",
    )
    max_score_drop: float | None = Field(
        None,
        ge=0,
        allow_inf_nan=False,
        description="Make `score_as_expected` warn when the score expected on test lies more than "
        "this below the score on train, in the score's own unit.",
    )
    features: Names | None = Field(None, description="Compare only these columns.")
    ignore: Names = Field((), description="Columns to leave out. One side may lack them.")
    keep: Names = Field((), description="Columns to compare even if they look like IDs.")
    accept: dict[str, Annotated[date | Acceptance, WrapValidator(_day_or_acceptance)]] = Field(
        {},
        description="Columns whose drift is waived, each with the waiver's last day (UTC). To "
        "waive a defect too, give that day as `until`, with the defect's `kind`.",
    )
    new_normal: dict[str, date] = Field(
        {},
        description="Columns that changed for good, each with the day on which its history "
        'starts anew. "*" is the whole table. It needs `time_column` or `lookback`.',
    )
    max_auc: float | None = Field(
        None,
        ge=0.5,
        le=1,
        description=f"Fail above this AUC. Unset, it is {DEFAULT_MAX_AUC}, raised only where a "
        "small sample lets chance reach that, or by `time_column`.",
    )
    warn_auc: float | None = Field(
        None,
        ge=0.5,
        le=1,
        description=f"Warn above this AUC, unless chance explains it. Unset, it is "
        f"{DEFAULT_WARN_AUC}, raised only by `time_column`.",
    )
    on_drift: Literal["fail", "warn"] = Field(
        "fail", description='With "warn", only a proven defect fails; any other difference warns.'
    )
    group: str | None = Field(
        None, description="The column that names each row's entity, if entities have several rows."
    )
    time_column: str | None = Field(
        None, description="The column that a past/future split was cut on."
    )
    period: str | None = Field(
        None,
        pattern=rf"^([1-9]\d* )?({'|'.join(PERIOD_SECONDS)})s?$",
        description='How much time one load covers, such as "day" or "6 hours". Unset, it is '
        "taken from test's own times.",
    )
    classifier: ClassifierName = Field(
        "xgboost",
        description='"xgboost", "random_forest" or, in Python, a scikit-learn classifier.',
    )
    max_rows: int = Field(
        10_000, ge=MIN_ROWS, le=1_000_000, description="The most rows to sample from each side."
    )
    seed: int = Field(0, ge=0, description="Seeds the sample, the folds and the permutations.")
    threads: int | None = Field(
        None,
        ge=1,
        le=1024,
        description="Threads to use. Unset, every core that the process may use.",
    )

    @model_validator(mode="after")
    def _refuse_contradictions(self) -> Self:
        if both := sorted(set(self.keep) & {*self.ignore, *self.role_columns}):
            raise ValueError(f"{both} cannot be both kept and left out; name each in one setting")
        others = self.target, self.group, self.time_column
        if both := [name for name in self.prediction_columns if name in others]:
            raise ValueError(f"{both} cannot be the prediction too; name the model's own output")
        if self.max_score_drop is not None and self.target is None:
            raise ValueError("max_score_drop needs a score; name the label's column with target=")
        if (self.warn_auc or 0) > (self.max_auc or DEFAULT_MAX_AUC):
            raise ValueError("warn_auc is above the failing AUC; lower it or raise max_auc")
        return self

    def named_columns(self) -> Iterator[tuple[str, str]]:
        """Each column that a setting names, after that setting's name."""
        for setting in ("target", "features", "ignore", "keep", "accept", "group", "time_column"):
            named = getattr(self, setting)
            for column in [named] if isinstance(named, str) else named or ():
                yield setting, column
        yield from (("prediction", name) for name in self.prediction_columns)
        yield from (("new_normal", name) for name in self.new_normal if name != WHOLE_TABLE)

    @property
    def prediction_columns(self) -> tuple[str, ...]:
        named = self.prediction or {}
        return (named,) if isinstance(named, str) else tuple(named.values())

    @property
    def role_columns(self) -> set[str]:
        """The columns that play a part of their own. They are read, but are not features."""
        named = self.target, self.group, self.time_column, *self.prediction_columns
        return {name for name in named if name is not None}

    @property
    def period_seconds(self) -> float | None:
        if self.period is None:
            return None
        count, _, unit = self.period.rpartition(" ")
        return int(count or 1) * PERIOD_SECONDS[unit.removesuffix("s")]

    @property
    def acceptances(self) -> dict[str, Acceptance]:
        """`accept`, with every entry in its long form."""
        return {
            column: Acceptance(until=entry) if isinstance(entry, date) else entry
            for column, entry in self.accept.items()
        }

    def updated(self, **changes: Any) -> "Settings":
        """These settings with `changes` made; an `InputError` lists the bad ones."""
        try:
            return type(self)(**dict(self) | changes)
        except ValidationError as error:
            raise InputError(*map(_problem, error.errors())) from None


def period_name(seconds: float) -> str | None:
    """The `period` of this length. Months and years, which vary, are taken at their average."""
    for name, length in reversed(PERIOD_SECONDS.items()):
        count = round(seconds / length)
        slack = 0.1 * length if length > PERIOD_SECONDS["week"] else 0
        if count and abs(seconds - count * length) <= slack:
            return name if count == 1 else f"{count} {name}s"
    return None


class Options(TypedDict, total=False):
    """The fields of `Settings` as keywords, so that an editor can complete them."""

    target: str | None
    prediction: str | Mapping[Any, str] | None
    scoring: Any
    max_score_drop: float | None
    features: str | Sequence[str] | None
    ignore: str | Sequence[str]
    keep: str | Sequence[str]
    accept: Mapping[str, date | str | Mapping[str, date | str]]
    new_normal: Mapping[str, date | str]
    max_auc: float | None
    warn_auc: float | None
    on_drift: Literal["fail", "warn"]
    group: str | None
    time_column: str | None
    period: str | None
    classifier: Any
    max_rows: int
    seed: int
    threads: int | None


class PlainField(NamedTuple):
    type: Any
    description: str


def plain_fields() -> dict[str, PlainField]:
    """Each setting in JSON's own types: what run config, YAML and flags are derived from.

    A value with two forms is a union, with the scalar first: `accept` is
    `dict[str, str | dict[str, str]]`. None is left out of every type.
    """
    schema = Settings.model_json_schema()
    return {
        name: PlainField(_plain_type(field, schema["$defs"]), field["description"])
        for name, field in schema["properties"].items()
    }


def _plain_type(field: dict[str, Any], models: dict[str, Any]) -> Any:
    def union(forms: Iterable[dict[str, Any]]) -> Any:
        return reduce(or_, (_plain_type(one, models) for one in forms if one.get("type") != "null"))

    if "anyOf" in field:
        return union(field["anyOf"])
    if "$ref" in field:
        model = models[field["$ref"].rpartition("/")[2]]
        return GenericAlias(dict, (str, union(model["properties"].values())))
    if field["type"] == "array":
        return GenericAlias(list, union([field["items"]]))
    if field["type"] == "object":
        return GenericAlias(dict, (str, union([field["additionalProperties"]])))
    return {"string": str, "number": float, "integer": int, "boolean": bool}[field["type"]]


def _problem(error: Any) -> str:
    if not error["loc"]:
        return f"Bad settings: {error['ctx']['error']}."
    name, *within = error["loc"]
    if name == "accept" and len(within) > 1:
        return _acceptance_problem(error, *within[:2])
    if error["type"] == "extra_forbidden":
        known = list(Settings.model_fields)
        return (
            f"There is no setting {name}. Use "
            f"{' or '.join(get_close_matches(name, known) or known)}."
        )
    given = {within[0]: error["input"]} if within and isinstance(within[0], str) else error["input"]
    return f"Bad setting {name}={given!r}: {error['msg'].removeprefix('Value error, ')}."


def _acceptance_problem(error: Any, column: str, key: str) -> str:
    problem = {
        "missing": f"lacks {key!r}. Give the waiver's last day there, such as '2027-03-01'",
        "extra_forbidden": f"has the key {key!r}. Use only 'until' and 'kind'",
    }.get(error["type"], f"has {error['input']!r} as its {key!r}: {error['msg']}")
    return f"Bad setting accept=: the entry for {column!r} {problem}."
