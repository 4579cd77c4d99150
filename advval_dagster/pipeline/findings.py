"""What a gate promises to check, and what it finds."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Protocol

import dagster as dg

from advval_dagster.pipeline.decisions import Terms
from advval_dagster.pipeline.evaluation import Diagnosis
from advval_dagster.result import Result, Verdict


@dataclass(frozen=True)
class DeclaredCheck:
    """A check, as it is declared at load. `blocks` holds unless the whole gate only watches."""

    name: str
    description: str
    blocks: bool


@dataclass(frozen=True)
class CheckAnswer:
    """What the check `name` found. Advice in `text` is written as Python's keywords."""

    name: str
    verdict: Verdict
    text: str
    columns: Sequence[str] = ()
    metadata: Mapping[str, Any] = field(default_factory=dict)
    evaluated: bool = True
    diagnosis: Diagnosis | None = None
    result: Result | None = None  # of the comparison that it is part of


@dataclass(frozen=True)
class Value:
    """What a gate that is an asset stores.

    Attributes:
        is_rows: Whether the frame has a split's own rows, in its library, and must get no column.
        beside: What further assets of the same step store.
    """

    frame: Any
    metadata: Mapping[str, Any]
    is_rows: bool = False
    beside: Mapping[dg.AssetKey, "Value"] = field(default_factory=dict)


class Judge(Protocol):
    """The work of a gate. The first of its `rules` names it, and fails if there is no verdict."""

    @property
    def rules(self) -> Sequence[DeclaredCheck]: ...

    def __call__(self, train: Any, test: Any, terms: Terms) -> Iterator[CheckAnswer | Value]:
        """A finding for each rule, and the value. What was yielded before an error still counts."""
