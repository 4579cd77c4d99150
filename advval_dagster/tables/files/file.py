"""A file or folder: its bytes, and what to say when they cannot be had."""

import lzma
import zipfile
from collections.abc import Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass
from http import HTTPStatus
from pathlib import PurePosixPath
from typing import IO, Any

import pyarrow as pa

from advval_dagster.errors import InputError, ReadError
from advval_dagster.tables.failures import replacing_errors

ARROW_CODECS = {
    ".gz": "gzip",
    ".gzip": "gzip",
    ".zst": "zstd",
    ".zstd": "zstd",
    ".lz4": "lz4",
    ".bz2": "bz2",
}
CODECS = {*ARROW_CODECS, ".xz", ".zip"}
PARQUET_ENDINGS = (".parquet", ".parq", ".pq")
PARQUET_CODECS = {*ARROW_CODECS, ".snappy", ".brotli"}  # in its name, they compress its pages
NETWORK_LIBRARIES = {"aiohttp", "azure", "botocore", "gcsfs", "google", "paramiko", "requests"}
# What file systems call the fact that changes with a file's content, the surest first.
VERSION_KEYS = ("ETag", "etag", "mtime", "last_modified", "created")


@dataclass(frozen=True)
class File:
    """A file or folder on an fsspec file system.

    Attributes:
        system: The file system.
        path: On that system. It may hold a secret, so messages give `name`.
        name: The path's last part.
        side: What messages call the table.
        member: The file to read, if this is a zip archive.
    """

    system: Any
    path: str
    name: str
    side: str
    member: str | None = None

    @property
    def ending(self) -> str:
        """That which tells the format."""
        name = PurePosixPath((self.member or self.name).lower())
        inner = PurePosixPath(name.stem).suffix
        if name.suffix in CODECS or (inner in PARQUET_ENDINGS and name.suffix in PARQUET_CODECS):
            return inner
        if self.member and not name.suffix:
            return PurePosixPath(PurePosixPath(self.name.lower()).stem).suffix
        return name.suffix

    def is_folder(self) -> bool:
        with self.reading():
            return self.system.isdir(self.path)

    def version(self) -> tuple[object, ...]:
        with self.reading():
            self.system.invalidate_cache(self.path)
            return version_of(self.system.info(self.path))

    @contextmanager
    def open(self, format_name: str) -> Iterator[IO[bytes]]:
        """The file's bytes, decompressed. Errors in the block are taken for the file's."""
        codec = PurePosixPath(self.name.lower()).suffix
        with self.reading(format_name), self.system.open(self.path, "rb") as file:
            if self.member:
                with zipfile.ZipFile(file) as archive, archive.open(self.member) as member:
                    yield member
            elif codec == ".xz":
                with lzma.open(file) as inner:
                    yield inner
            elif codec in ARROW_CODECS and self.ending not in PARQUET_ENDINGS:
                yield pa.CompressedInputStream(file, ARROW_CODECS[codec])
            else:
                yield file

    def problem(self, text: str, kind: type[InputError] = InputError) -> InputError:
        return kind(f"{self.side} ({self.name}) {text}" if self.name else f"{self.side} {text}")

    def reading(self, format_name: str = "a table") -> AbstractContextManager[None]:
        """Say which file went wrong, and whether to try again."""
        return replacing_errors(lambda error: self._explain(error, format_name))

    def _explain(self, error: Exception, format_name: str) -> InputError:
        if isinstance(error, FileNotFoundError):
            return self.problem("was not found. Check the path.", ReadError)
        if isinstance(status := getattr(error, "status", None), int):
            denied = status in (HTTPStatus.UNAUTHORIZED, HTTPStatus.FORBIDDEN)
            fix = "Check that its credentials are right and have not expired"
            return self.problem(
                f"could not be read: the server answered HTTP {status}. "
                f"{fix if denied else 'Check the server, or try again later'}.",
                ReadError,
            )
        if _is_about_access(error):
            return self.problem(
                f"could not be read: {type(error).__name__}. Check the access to it.", ReadError
            )
        return self.problem(
            f"cannot be read as {format_name}: it is damaged or cut off, or holds something else. "
            "Check what it holds, and write it again."
        )


def version_of(info: Mapping[str, Any]) -> tuple[object, ...]:
    """From a file system's facts about a file, some that change with its content."""
    return info.get("size"), next((info[key] for key in VERSION_KEYS if key in info), None)


def _is_about_access(error: Exception) -> bool:
    """Arrow and the codecs report damaged data as an OSError too, but with no number."""
    if isinstance(error, OSError):
        return error.errno is not None or type(error) is not OSError
    return type(error).__module__.partition(".")[0] in NETWORK_LIBRARIES
