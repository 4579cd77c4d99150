"""The package as users get it: built, and installed in an environment of its own."""

import shutil

import pytest
from helpers import BIN, ROOT, run

ASSETS = """
import os

import dagster as dg
import numpy as np
import pandas as pd

def rows(seed):
    values = np.random.default_rng(seed).lognormal(size=(300, 2))
    return pd.DataFrame(values, columns=["price", "size"])

@dg.asset
def train_split():
    return rows(1)

@dg.asset
def test_split():
    return rows(2) * [float(os.environ["FACTOR"]), 1]

@dg.asset
def model(train_split):
    print("MODEL TRAINED")
"""
GATED = """
from advval_dagster import build_adversarial_check, validate

gate = build_adversarial_check(train=train_split, test=test_split)
dg.materialize([train_split, test_split, model, gate], raise_on_error=False)
assert "<img" in validate(rows(1), rows(2) * [100, 1]).to_html()
"""


def succeed(*command, **options):
    ran = run(*command, **options)
    assert ran.returncode == 0, ran.stdout[-3000:] + ran.stderr[-3000:]
    return ran.stdout + ran.stderr


@pytest.fixture(scope="module")
def source(tmp_path_factory):
    """A git repository of the working tree, so that uncommitted changes are tested too."""
    folder = tmp_path_factory.mktemp("source")
    shutil.copytree(ROOT / "advval_dagster", folder / "advval_dagster")
    for name in ("pyproject.toml", "README.md", ".gitignore"):
        shutil.copy(ROOT / name, folder)
    for step in (
        "init",
        "add .",
        "-c user.name=test -c user.email=test@example.invalid commit -m test",
    ):
        succeed("git", *step.split(), cwd=folder)
    return folder


def installed(folder, requirement):
    succeed("uv", "venv", "--python", BIN / "python", cwd=folder)
    succeed("uv", "pip", "install", "--python", ".venv/bin/python", *requirement, cwd=folder)
    return folder / ".venv/bin"


def test_from_a_git_url_it_gates_a_pipeline(source, tmp_path):
    scripts = installed(tmp_path, [f"git+{source.as_uri()}"])
    clean, broken = (
        succeed(scripts / "python", "-c", ASSETS + GATED, cwd=tmp_path, FACTOR=factor)
        for factor in ("1", "100")
    )
    assert "MODEL TRAINED" in clean
    assert ("MODEL TRAINED" in broken, "'price' (unit)" in broken) == (False, True)


def test_from_a_wheel_it_gates_a_scaffolded_project_by_yaml_alone(source, tmp_path):
    succeed("uv", "build", "--wheel", "--out-dir", tmp_path, source)
    succeed("create-dagster", "project", "shop", "--no-uv-sync", cwd=tmp_path)
    project = tmp_path / "shop"
    scripts = installed(
        project, [f"{next(tmp_path.glob('*.whl'))}[ui]", "--no-sources", "--editable", "."]
    )
    (project / "src/shop/defs/assets.py").write_text(ASSETS)

    def dg(command, factor="1"):
        env = {
            "PATH": f"{scripts}:/usr/bin:/bin",
            "VIRTUAL_ENV": str(scripts.parent),
            "FACTOR": factor,
            "COLUMNS": "250",
        }
        ran = run(scripts / "dg", *command.split(), cwd=project, **env)
        return ran.returncode, ran.stdout + ran.stderr

    assert "advval_dagster.AdversarialValidationComponent" in dg("list components")[1]
    assert (
        dg("scaffold defs advval_dagster.AdversarialValidationComponent gate --test test_split")[0]
        == 0
    )
    yaml = project / "src/shop/defs/gate/defs.yaml"
    scaffolded = yaml.read_text()
    yaml.write_text(f"{scaffolded}  max_acu: 0.7\n")
    assert dg("check yaml")[0] == 1
    yaml.write_text(f"{scaffolded}  check_on: train_split\n  max_auc: 0.7\n  alerts: true\n")
    assert dg("check defs")[0] == 0
    (passed, clean), (failed, broken) = (
        dg("launch --assets *"),
        dg("launch --assets *", factor="100"),
    )
    assert (passed, "MODEL TRAINED" in clean) == (0, True)
    assert (failed, "MODEL TRAINED" in broken, "'price' (unit)" in broken) == (1, False, True)
