"""A path or URL: its bytes, and what to say when they cannot be had."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import PurePosixPath
from typing import IO, Any

import fsspec
import pyarrow as pa

from advval_dagster.errors import InputError, ReadError

NATIVE_CODECS = {".gz": "gzip", ".zst": "zstd", ".lz4": "lz4", ".bz2": "bz2"}
OTHER_CODECS = {".xz": "xz", ".zip": "zip"}


@dataclass(frozen=True)
class File:
    system: Any
    path: str
    side: str

    @classmethod
    def at(cls, url: str, side: str) -> "File":
        try:
            system, path = fsspec.core.url_to_fs(url)
        except (ImportError, ValueError) as error:
            raise InputError(f"{side}'s URL cannot be opened: {error}") from None
        return cls(system, path, side)

    @property
    def _name(self) -> PurePosixPath:
        # A URL's query may hold a signature, and its host a password.
        return PurePosixPath(
            PurePosixPath(self.path.partition("?")[0] if "://" in self.path else self.path).name
        )

    @property
    def codec(self) -> str:
        ending = self._name.suffix.lower()
        return ending if ending in NATIVE_CODECS | OTHER_CODECS else ""

    @property
    def ending(self) -> str:
        return (self._name.with_suffix("") if self.codec else self._name).suffix.lower()

    def problem(self, text: str) -> InputError:
        return InputError(f"{self.side} ({self._name}) {text}")

    @contextmanager
    def open(self) -> Iterator[IO[bytes]]:
        """The file's bytes, decompressed."""
        with self.reading(), self.system.open(self.path, "rb") as file:
            if self.codec in NATIVE_CODECS:
                yield pa.CompressedInputStream(file, NATIVE_CODECS[self.codec])
            elif self.codec:
                with fsspec.compression.compr[OTHER_CODECS[self.codec]](file, mode="rb") as inner:
                    yield inner
            else:
                yield file

    @contextmanager
    def reading(self) -> Iterator[None]:
        """Say which file went wrong, and whether to try again."""
        try:
            yield
        except InputError:
            raise
        except FileNotFoundError:
            raise ReadError(*self.problem("was not found. Check the path.").problems) from None
        except Exception as error:  # each format and file system has errors of its own
            if _may_pass(error):
                raise ReadError(
                    *self.problem(
                        f"could not be read: {type(error).__name__}. Check the access to it."
                    ).problems
                ) from error
            raise self.problem(
                f"is damaged or cut off: {_first_line(error)} Write it again."
            ) from error


def _may_pass(error: Exception) -> bool:
    """Arrow reports damaged data as an OSError too, but with no number."""
    if isinstance(error, OSError):
        return error.errno is not None or type(error) is not OSError
    return type(error).__module__.partition(".")[0] in {
        "aiohttp",
        "botocore",
        "requests",
        "gcsfs",
        "azure",
    }


def _first_line(error: Exception) -> str:
    return str(error).partition("\n")[0][:160].rstrip(". ") + "."
