"""Arrow's many types as the few that pandas and the engine know."""

from collections.abc import Sequence
from contextlib import suppress

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from advval_dagster.errors import InputError
from advval_dagster.tables.failures import replacing_errors, unreadable_column
from advval_dagster.tables.nesting.cells import holds_containers

WITHOUT_VIEW = {pa.string_view(): pa.large_string(), pa.binary_view(): pa.large_binary()}
LIST_TESTS = pa.types.is_list, pa.types.is_large_list, pa.types.is_fixed_size_list


def read_cells(column: pa.ChunkedArray, rows: np.ndarray | None, side: str, name: str) -> pd.Series:
    """These rows of the column, or all, as a plain Series."""
    with replacing_errors(lambda _: unreadable_column(side, name, column.type)):
        return to_series(column if rows is None and _is_flat(column) else _taken(column, rows))


def take(column: pa.ChunkedArray, rows: np.ndarray, side: str, name: str) -> pa.ChunkedArray:
    """These rows, with no encoding that would keep the others in memory."""
    if _is_flat(column):
        return column.take(rows)
    with replacing_errors(lambda _: unreadable_column(side, name, column.type)):
        return _taken(column, rows)


def concatenate(parts: Sequence[pa.ChunkedArray], side: str, name: str) -> pa.ChunkedArray:
    """One column from parts whose types may differ, as integers and floats do."""
    # A writer gives a column with no values any type.
    kinds = {part.type for part in parts if part.null_count < len(part)} or {parts[-1].type}
    kind = next(iter(kinds))
    if len(kinds) > 1:
        with replacing_errors(lambda _: _mixed_types(side, name, kinds)):
            schemas = [pa.schema({name: kind}) for kind in kinds]
            kind = pa.unify_schemas(schemas, promote_options="permissive").field(0).type
            parts = [part.cast(kind, safe=False) if part.type in kinds else part for part in parts]
    chunks = [
        chunk
        for part in parts
        for chunk in (part.chunks if part.type == kind else [pa.nulls(len(part), kind)])
    ]
    return pa.chunked_array(chunks, kind)


def is_container(kind: pa.DataType) -> bool:
    return bool(pa.types.is_nested(getattr(kind, "storage_type", kind)))


def to_series(column: pa.ChunkedArray) -> pd.Series:
    kind = column.type
    if pa.types.is_string(kind) or pa.types.is_large_string(kind):
        return pd.Series(pd.arrays.ArrowExtensionArray(column))
    if is_container(kind):
        cells = (cell for chunk in column.chunks for cell in _nested_cells(chunk))
        return pd.Series(np.fromiter(cells, object, len(column)), dtype=object)
    if pa.types.is_time64(kind):
        column = column.cast(pa.time64("us"), safe=False)  # Python's times have no nanoseconds
    elif pa.types.is_decimal(kind) and kind.scale > 0:
        # Through text, since the direct cast misses the nearest float.
        column = column.cast(pa.string()).cast(pa.float64())
    elif pa.types.is_decimal(kind):
        with suppress(pa.ArrowInvalid):  # longer ones stay exact, as Python's decimals
            column = column.cast(pa.int64())
    return column.to_pandas(date_as_object=False)


def _nested_cells(cells: pa.Array) -> Sequence[object]:
    """As Python's values; but a list of floats as an array, which takes an eighth of the memory."""
    cells = getattr(cells, "storage", cells)
    kind = cells.type
    if pa.types.is_struct(kind) and kind.num_fields:
        names = [field.name for field in kind]
        rows = zip(*map(_nested_cells, cells.flatten()), strict=True)
        return [
            dict(zip(names, row, strict=True)) if is_valid else None
            for row, is_valid in zip(rows, cells.is_valid().to_pylist(), strict=True)
        ]
    if not (any(is_list(kind) for is_list in LIST_TESTS) and pa.types.is_floating(kind.value_type)):
        return cells.to_pylist()
    values = cells.flatten().to_numpy(zero_copy_only=False)
    ends = np.cumsum(pc.list_value_length(cells).fill_null(0).to_numpy())
    rows = zip(np.split(values, ends), cells.is_valid().to_pylist(), strict=False)
    return [row if is_valid else None for row, is_valid in rows]


def _is_flat(column: pa.ChunkedArray) -> bool:
    kind = column.type
    return pa.types.is_primitive(kind) or pa.types.is_string(kind) or pa.types.is_large_string(kind)


def _taken(column: pa.ChunkedArray, rows: np.ndarray | None) -> pa.ChunkedArray:
    if pa.types.is_run_end_encoded(column.type):
        column = pc.run_end_decode(column)
    if (kind := _without_views(column.type)) != column.type:
        column = column.cast(kind)
    if rows is not None:
        column = column.take(rows)
    return column.cast(kind.value_type) if pa.types.is_dictionary(kind) else column


def _without_views(kind: pa.DataType) -> pa.DataType:
    """Arrow cannot take rows from the view types that Polars writes, at any depth."""

    def plain(field: pa.Field) -> pa.Field:
        return field.with_type(_without_views(field.type))

    if isinstance(kind, pa.BaseExtensionType):
        return kind
    if pa.types.is_dictionary(kind):
        return pa.dictionary(kind.index_type, _without_views(kind.value_type), kind.ordered)
    if pa.types.is_struct(kind):
        return pa.struct(map(plain, kind))
    if pa.types.is_map(kind):
        return pa.map_(plain(kind.key_field), plain(kind.item_field), kind.keys_sorted)
    if pa.types.is_fixed_size_list(kind):
        return pa.list_(plain(kind.value_field), kind.list_size)
    if pa.types.is_list(kind):
        return pa.list_(plain(kind.value_field))
    if pa.types.is_large_list(kind):
        return pa.large_list(plain(kind.value_field))
    return WITHOUT_VIEW.get(kind, kind)


def _mixed_types(side: str, name: str, kinds: set[pa.DataType]) -> InputError:
    return InputError(
        f"{name!r} in {side} is {' in some parts and '.join(sorted(map(str, kinds)))} in others. "
        "Write all parts with one type, or leave it out with ignore=."
    )


def storable(frame: pd.DataFrame) -> pd.DataFrame:
    """With each column that mixes numbers and texts as text, since Arrow has no type for it."""

    def is_mixed(series: pd.Series) -> bool:
        is_untyped = pd.api.types.infer_dtype(series) in ("mixed", "mixed-integer")
        return is_untyped and not holds_containers(series)

    return frame.astype({name: "string" for name, series in frame.items() if is_mixed(series)})
