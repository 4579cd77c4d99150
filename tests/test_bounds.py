"""What relies on a library's inner workings is kept to releases that the tests have run on."""

import re
import tomllib
from importlib.metadata import version

import pytest
from helpers import ROOT
from packaging.requirements import Requirement
from packaging.version import Version


@pytest.mark.parametrize(("name", "kept_parts"), [("dagster", 2), ("xgboost", 1)])
def test_the_next_release_is_not_allowed_before_it_is_tested(name, kept_parts):
    listed = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["dependencies"]
    (allowed,) = (one.specifier for one in map(Requirement, listed) if one.name == name)
    *same, last = Version(version(name)).release[:kept_parts]
    following = ".".join(map(str, [*same, last + 1]))
    assert (version(name) in allowed, following in allowed) == (True, False)


def test_dagsters_private_modules_are_imported_in_one_place():
    private = re.compile(r"^\s*(from|import) dagster\w*\._", re.MULTILINE)
    files = (ROOT / "advval_dagster").rglob("*.py")
    assert [file.name for file in files if private.search(file.read_text())] == ["unexported.py"]
