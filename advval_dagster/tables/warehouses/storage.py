"""The kinds of column that a query treats differently."""

from enum import Enum, auto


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
    def is_temporal(self) -> bool:
        return self in (Storage.DATE, Storage.LOCAL_TIME, Storage.INSTANT)
