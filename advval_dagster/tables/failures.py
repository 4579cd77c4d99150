"""Errors about reading that quote nothing: a library's own may hold a row or a credential."""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager

from advval_dagster.errors import InputError, ReadError

# Every driver has classes of its own, with the names that PEP 249 gives them.
CONNECTION_ERRORS = {"OperationalError", "InterfaceError"}
# What drivers, Ibis and Arrow raise when a value does not fit the type that it is read as.
VALUE_ERRORS = {"ArrowException", "OverflowError", "TypeError", "ValueError"}


@contextmanager
def replacing_errors(explain: Callable[[Exception], InputError]) -> Iterator[None]:
    """Raise what `explain` makes of a library's error, with no link to that error."""
    try:
        yield
    except MemoryError:
        raise
    except Exception as error:  # each format, engine and file system has errors of its own
        replacement = error if isinstance(error, InputError) else explain(error)
        try:
            raise replacement from None
        finally:
            replacement.__context__ = None  # Dagster shows a context even if it is suppressed


def running_query(side: str) -> AbstractContextManager[None]:
    return replacing_errors(lambda error: _query_failed(side, error))


def asking_database(side: str) -> AbstractContextManager[None]:
    def explain(error: Exception) -> InputError:
        name, kinds = type(error).__name__, _kinds(error)
        if "TableNotFound" in kinds:
            return ReadError(
                f"{side}'s table was not found. Check that it is built, and write its name and "
                "its schema's in the letter case that the database stores."
            )
        if kinds & CONNECTION_ERRORS:
            return ReadError(
                f"{side}'s database dropped the connection or gave up the query: {name}. Check "
                "that it is up, and its limits on time and space; then run again."
            )
        return _query_failed(side, error)

    return replacing_errors(explain)


def is_about_a_value(error: Exception) -> bool:
    """Whether the query ran, and its answer could not be read."""
    # Without a state, psycopg's DataError is its own and not the server's.
    is_drivers = "DataError" in _kinds(error) and getattr(error, "sqlstate", "") is None
    return is_drivers or bool(_kinds(error) & VALUE_ERRORS)


def _kinds(error: Exception) -> set[str]:
    return {kind.__name__ for kind in type(error).__mro__}


def _query_failed(side: str, error: Exception) -> ReadError:
    return ReadError(
        f"{side} could not be computed: {type(error).__name__}. Run its query alone to see the "
        "message, which may quote a row."
    )


def rows_changed(side: str) -> ReadError:
    return ReadError(f"{side} changed while it was read. Run again when nothing is writing to it.")


def unreadable_column(side: str, name: str, kind: object) -> InputError:
    return InputError(
        f"{name!r} in {side} has values of type {kind} that cannot be read. Cast it to a plain "
        "type, or leave it out with ignore=."
    )
