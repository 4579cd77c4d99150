import subprocess

import pytest
import yaml
from helpers import AWKWARD_NAMES

from advval_dagster.cli.arguments import parser, settings_of
from advval_dagster.report.advice import for_run_config, for_shell, for_yaml
from advval_dagster.result.wording import percent

NAMES = [
    *AWKWARD_NAMES,
    *["air time", "it's", 'a "b" it\'s', "-x", "no", "1e3", "2027-01-01", "a: b", "#1", "売上"],
    *["set ignore=['a'] now", "back\\slash", "line\nbreak\x1b[2J", "$(true)", "a=b", "😀"],
]
ADVISED = [
    {"ignore": NAMES},
    {"ignore": ["age", "air time"]},
    {"accept": dict.fromkeys(NAMES, "2027-03-01")},
    {"accept": {name: {"until": "2027-03-01", "kind": "frozen"} for name in NAMES}},
    {"accept": {"a,b": "2027-03-01", "{c}": {"until": "2027-04-01", "kind": "unit"}}},
    {"new_normal": dict.fromkeys(["*", *NAMES], "2027-03-01")},
    {"max_auc": 0.8},
    *({"group": name} for name in NAMES),
]


def as_keyword(advised):
    ((name, value),) = advised.items()
    return f"{name}={value!r}"


@pytest.mark.parametrize("advised", ADVISED)
def test_flags_paste_into_a_shell(advised):
    shown = for_shell(f"Mend train's rows, or rerun with {as_keyword(advised)}")
    assert shown.isprintable()
    flags = shown.removeprefix("Mend train's rows, or rerun with ")
    words = subprocess.check_output(["bash", "-c", f"printf '%s\\0' {flags}"], text=True)
    settings = settings_of(parser().parse_args(["check", "a", "b", *words.split("\0")[:-1]]))
    assert settings.model_dump(mode="json", include=set(advised)) == advised


@pytest.mark.parametrize("advised", ADVISED)
def test_yaml_pastes_under_the_op(advised):
    ((line, config),) = for_run_config(f"Set {as_keyword(advised)}.", "ml__gate", {}, {})
    assert yaml.safe_load(config) == {"ops": {"ml__gate": {"config": advised}}}
    assert yaml.safe_load(line.removeprefix("Set ").removesuffix(".")) == advised


def test_advice_is_merged_into_the_runs_own_config():
    def run_config(**settings):
        return {
            "resources": {"db": {"config": {"password": {"env": "PASSWORD"}, "ports": [1, 2]}}},
            "ops": {"split": {"config": {"day": "2027-01-01"}}, "gate": {"config": settings}},
        }

    own = {"seed": 3, "ignore": ["a"], "accept": {"b": "2027-02-01", "c": "2027-02-01"}}
    launched, waiver = run_config(**own), {"until": "2027-03-01", "kind": "frozen"}
    text = f"Rerun with accept={ {'c': waiver} }.\nOr with ignore=['a', 'c']."
    accepting, ignoring = (config for _, config in for_run_config(text, "gate", own, launched))
    assert yaml.safe_load(accepting) == run_config(
        **own | {"accept": {"b": "2027-02-01", "c": waiver}}
    )
    assert yaml.safe_load(ignoring) == run_config(**own | {"ignore": ["a", "c"]})
    assert launched == run_config(**own)


@pytest.mark.parametrize("ops", [None, {"gate": None}, {"gate": {"config": None}}])
def test_advice_fills_an_empty_section_of_run_config(ops):
    ((_, config),) = for_run_config("Set seed=1.", "gate", {}, {"ops": ops})
    assert yaml.safe_load(config) == {"ops": {"gate": {"config": {"seed": 1}}}}


def test_a_decision_that_is_in_force_gets_no_config():
    current = {"new_normal": {"a": "2027-03-01", "b": "2027-01-01"}}
    ((_, config),) = for_run_config("It has new_normal={'a': '2027-03-01'}.", "gate", current, {})
    assert config == ""


def test_a_name_that_the_launchpad_would_read_as_a_number_is_quoted():
    assert for_yaml("ignore=['1e3', 'age']") == 'ignore: ["1e3", age]'


def test_a_setting_without_a_value_is_named_in_the_hosts_way():
    text = "Name it in target= or time_column=."
    assert for_shell(text) == "Name it in --target or --time-column."
    assert for_run_config(text, "gate", {}, {}) == [
        ("Name it in ops.gate.config.target or ops.gate.config.time_column.", "")
    ]


def test_a_setting_that_is_only_mentioned_gets_no_config():
    found = for_run_config("max_rows=900 is too many.", "gate", {"max_rows": 900}, {})
    assert found == [("max_rows: 900 is too many.", "")]


@pytest.mark.parametrize(
    "text",
    [
        *(f"Train's column {name!r} differs." for name in ["a seed=3 b", "it's ignore=['a'] x"]),
        "The splits' value 'group=' is 3% of train's rows and 'x target= y' is 2%.",
        "/data/group=1/part.csv was not found.",
        "group=a/part.csv and seed=1.csv were not found.",
        "https://example.com/a.csv?seed=3 was not found.",
        "Pass on=test.",
    ],
)
def test_a_users_text_that_looks_like_advice_is_left_alone(text):
    assert for_shell(text) == for_yaml(text) == text
    assert for_run_config(text, "gate", {}, {}) == [(text, "")]


def test_a_share_is_all_or_none_only_if_it_is():
    shares = 0, 0.0002, 0.004, 0.5, 0.996, 0.9998, 1
    assert list(map(percent, shares)) == [
        *("0%", "under 0.1%", "0.4%", "50%", "99.6%", "over 99.9%", "100%")
    ]
