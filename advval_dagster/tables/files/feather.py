"""Arrow's two formats on disk: the file, also called Feather, and the stream."""

from collections.abc import Iterator
from functools import partial

import pyarrow as pa

from advval_dagster.tables.files.file import File
from advval_dagster.tables.files.parquet import schema_header
from advval_dagster.tables.streams import Chunk, StreamedTable

FILE_MAGIC = b"ARROW1"


def open_feather(file: File) -> StreamedTable:
    with file.open("Arrow") as source:
        is_stream = source.read(len(FILE_MAGIC)) != FILE_MAGIC
    with file.open("Arrow") as source:
        schema = (pa.ipc.open_stream if is_stream else pa.ipc.open_file)(source).schema
    read = partial(_stream_chunks if is_stream else _file_chunks, file)
    return StreamedTable(side=file.side, header=schema_header(schema), read=read)


def _file_chunks(file: File, places: list[int]) -> Iterator[Chunk]:
    ascending = sorted(places)
    order = {place: at for at, place in enumerate(ascending)}
    with file.open("Arrow") as source:
        reader = pa.ipc.open_file(source, options=pa.ipc.IpcReadOptions(included_fields=ascending))
        for batch in map(reader.get_batch, range(reader.num_record_batches)):
            yield Chunk(pa.table(batch).select([order[place] for place in places]))


def _stream_chunks(file: File, places: list[int]) -> Iterator[Chunk]:
    with file.open("Arrow") as source:
        reader = pa.ipc.open_stream(source)
        end = source.tell()
        for batch in reader:
            end = source.tell()
            yield Chunk(pa.table(batch).select(places))
        # Arrow stops quietly both at the end of the bytes and at a stream's end marker.
        if source.tell() == end or source.read(1):
            raise file.problem(
                "is not one whole Arrow stream: it is cut off, or holds several. Write it again, "
                "and close the writer."
            )
