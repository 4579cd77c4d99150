"""One connection to each database for the length of a comparison."""

from collections.abc import Callable, Hashable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager
from contextvars import ContextVar
from typing import Any

Connect = Callable[[], AbstractContextManager[Any]]

_held: ContextVar[tuple[ExitStack, dict[Hashable, Any]] | None] = ContextVar("held", default=None)


@contextmanager
def sharing_connections() -> Iterator[tuple[ExitStack, dict[Hashable, Any]]]:
    """Keep each connection that is opened in this block until the outermost such block ends.

    A login may take seconds or ask for a second factor. None outlives the block, so that no
    database's file stays locked for the next step.
    """
    if (held := _held.get()) is not None:
        yield held
        return
    with ExitStack() as closing:
        held = closing, {}
        closing.callback(_held.reset, _held.set(held))
        yield held


@contextmanager
def shared_connection(database: Hashable, connect: Connect) -> Iterator[Any]:
    """The one that is held for `database`, or a new one."""
    with sharing_connections() as (closing, connections):
        if database not in connections:
            connections[database] = closing.enter_context(connect())
        yield connections[database]
