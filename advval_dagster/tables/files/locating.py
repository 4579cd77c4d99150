"""From a path or URL to a file that can be read more than once."""

import re
import shutil
import tempfile
import weakref
import zipfile
from dataclasses import replace
from pathlib import PurePosixPath
from typing import Any

import fsspec
from fsspec.implementations.local import LocalFileSystem

from advval_dagster.errors import InputError, ReadError
from advval_dagster.tables.failures import replacing_errors
from advval_dagster.tables.files.file import File

STALL_SECONDS = 300  # aiohttp's limit for a whole request, here for a silence: files may be large


def locate(path: str, owner: Any, side: str) -> File:
    """`owner`, if any, is a path object that has a file system."""
    with replacing_errors(lambda error: _cannot_open(error, side)):
        system, inner = fsspec.core.url_to_fs(path) if owner is None else (owner.fs, path)
    file = File(system, inner, _name(inner, is_url="://" in path), side)
    if "http" in system.protocol:
        file = _downloaded(file)
    return with_zip_member(file)


def with_zip_member(file: File) -> File:
    if not file.name.lower().endswith(".zip"):
        return file
    with file.open("a zip archive") as source, zipfile.ZipFile(source) as archive:
        members = [
            member.filename
            for member in archive.infolist()
            if not member.is_dir() and not PurePosixPath(member.filename).name.startswith(".")
        ]
    if len(members) != 1:
        raise file.problem(
            f"holds {len(members):,} files. Unpack the parts of one table into a folder, or name "
            "one file, as in zip://train.csv::splits.zip."
        )
    return replace(file, member=members[0])


def _name(path: str, is_url: bool) -> str:
    """The last part of the path, without a URL's password, parameters or signature."""
    path = re.sub(r"[?#;].*" if is_url else r"\?.*=.*", "", path, flags=re.DOTALL)
    if "://" not in path:
        return PurePosixPath(path).name
    name = PurePosixPath(path.partition("://")[2].partition("/")[2]).name.rpartition("@")[2]
    return name if "." in name else ""  # with no ending, it may be a token


def _cannot_open(error: Exception, side: str) -> InputError:
    if isinstance(error, ImportError):  # which names the driver to install, and not the URL
        return InputError(f"{side}'s URL cannot be opened: {error}")
    if isinstance(error, ValueError):
        return InputError(f"{side}'s URL cannot be opened. Check its protocol and its form.")
    return ReadError(
        f"{side} could not be reached: {type(error).__name__}. Check the access to it."
    )


def _downloaded(file: File) -> File:
    """A copy on disk, since not every server can send part of a file, or the same file twice."""
    from aiohttp import ClientTimeout

    local, folder = LocalFileSystem(skip_instance_cache=True), tempfile.mkdtemp(prefix="advval-")
    weakref.finalize(local, shutil.rmtree, folder, ignore_errors=True)
    copy = replace(file, system=local, path=f"{folder}/table")
    options = file.system.storage_options
    timeout = ClientTimeout(sock_connect=STALL_SECONDS, sock_read=STALL_SECONDS)
    client = {"timeout": timeout} | (options.get("client_kwargs") or {})
    with file.reading():
        type(file.system)(**options | {"client_kwargs": client}).get_file(file.path, copy.path)
    return copy
