"""The kinds of column that a query treats differently."""

from enum import Enum, auto


class Storage(Enum):
    TEXT = auto()
    NUMBER = auto()
    FLAG = auto()
    DATE = auto()
    LOCAL_TIME = auto()  # a timestamp with no zone
    INSTANT = auto()  # and one with a zone
    OTHER = auto()  # such as a list, which not every database can sort or group

    @property
    def is_temporal(self) -> bool:
        return self in (Storage.DATE, Storage.LOCAL_TIME, Storage.INSTANT)
