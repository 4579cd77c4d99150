"""The kinds of column that a query treats differently, and where it finds each column."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from enum import Enum, auto
from functools import reduce
from operator import getitem
from typing import Any


class Storage(Enum):
    TEXT = auto()
    NUMBER = auto()
    FLAG = auto()
    DATE = auto()
    LOCAL_TIME = auto()  # a timestamp with no zone
    INSTANT = auto()  # and one with a zone
    VECTOR = auto()  # a list of numbers
    OTHER = auto()

    @property
    def is_sortable(self) -> bool:
        """Whether every database can sort and group by it."""
        return self not in (Storage.VECTOR, Storage.OTHER)

    @property
    def is_quantity(self) -> bool:
        return self is Storage.NUMBER or self.is_temporal

    @property
    def is_temporal(self) -> bool:
        return self in (Storage.DATE, Storage.LOCAL_TIME, Storage.INSTANT)


def alias(place: int) -> str:
    """A query names a table's columns by their place, so that none clashes with one it adds."""
    return f"c{place}"


@dataclass(frozen=True)
class Stored:
    """A column, or a field of a struct. `path` leads to it from the frame."""

    path: tuple[str, ...]
    storage: Storage

    def of(self, frame: Any) -> Any:
        return reduce(getitem, self.path, frame)


def stored_columns(
    columns: Iterable[tuple[str, Any]],
    storage_of: Callable[[Any], Storage],
    fields_of: Callable[[Any], Iterable[tuple[str, Any]]],
) -> dict[str, Stored]:
    """By name, with fields as `parent.field`. Columns and fields are a name and a type."""

    def within(name: str, path: tuple[str, ...], kind: Any) -> Iterator[tuple[str, Stored]]:
        yield name, Stored(path, storage_of(kind))
        for key, own in fields_of(kind):
            yield from within(f"{name}.{key}", (*path, key), own)

    found = [
        one
        for place, (name, kind) in enumerate(columns)
        for one in within(name, (alias(place),), kind)
    ]
    # A column keeps a name that a field has too.
    return dict(sorted(found, key=lambda one: -len(one[1].path)))
