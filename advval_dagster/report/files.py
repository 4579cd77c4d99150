"""Write a file whole or not at all, and never over an input."""

import os
import re
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from advval_dagster.errors import InputError

LOCAL_SCHEME = re.compile(r"^(file|local|duckdb|sqlite)://")


def refuse_bad_destination(path: Path, inputs: Iterable[object]) -> None:
    """Called before the work, so that none is wasted."""
    for source in map(str, inputs):
        local = LOCAL_SCHEME.sub("", source.rpartition("::")[2])
        bare = re.split("[#?]", local)[0]
        for candidate in {Path(local).expanduser(), Path(bare).expanduser()}:
            same = path.exists() and candidate.exists() and path.samefile(candidate)
            if same or (candidate.is_dir() and candidate.resolve() in path.resolve().parents):
                raise InputError(f"Writing {path} would change an input. Choose another path.")
    if path.exists() and not path.is_file():
        raise InputError(f"{path} is not a plain file. Give the path of a file to write.")
    if not path.parent.is_dir():
        raise InputError(
            f"There is no folder {path.parent} to write in. Create it, or choose another."
        )


@contextmanager
def written_whole(path: Path) -> Iterator[Path]:
    """A draft to write, which takes the place of `path` only if all goes well."""
    try:
        with tempfile.TemporaryDirectory(prefix=".advval-", dir=path.resolve().parent) as folder:
            draft = Path(folder, path.name)
            yield draft
            os.replace(draft, path.resolve())
    except OSError as error:
        raise InputError(
            f"{path} could not be written: {error.strerror or error}. Choose another path."
        ) from error
