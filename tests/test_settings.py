import pytest

from advval_dagster.errors import InputError
from advval_dagster.settings import Options, Settings, plain_fields

WAIVER = {"until": "2027-03-01", "kind": "frozen"}


def test_an_editor_completes_every_setting():
    assert list(Options.__annotations__) == list(Settings.model_fields)


def test_hosts_are_told_of_both_forms_of_a_waiver():
    types = {name: field.type for name, field in plain_fields().items()}
    assert types["accept"] == dict[str, str | dict[str, str]]
    assert (types["new_normal"], types["features"]) == (dict[str, str], list[str])


def test_decisions_round_trip_through_json_without_a_null():
    accept = {"a": "2027-02-01", "b": WAIVER, "c": {"until": "2027-02-01"}}
    settings = Settings().updated(accept=accept, new_normal={"*": "2027-01-01"})
    stored = settings.model_dump(mode="json")
    assert stored["accept"] == accept | {"c": "2027-02-01"}
    assert Settings().updated(**stored) == settings.updated() == settings


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"accept": {"a": "soon"}}, "accept={'a': 'soon'}: Input should be a valid date"),
        ({"accept": {"a": {"kind": "frozen"}}}, "the entry for 'a' lacks 'until'"),
        ({"accept": {"a": WAIVER | {"why": "x"}}}, "'why'. Use only 'until' and 'kind'"),
        ({"accept": {"a": WAIVER | {"kind": "frozn"}}}, "'frozn' as its 'kind': .*'frozen'"),
        ({"new_normal": {"a": "soon"}}, "new_normal={'a': 'soon'}: Input should be a valid date"),
    ],
)
def test_a_mistaken_decision_gets_one_message_that_names_its_column(given, message):
    with pytest.raises(InputError, match=message) as raised:
        Settings().updated(**given)
    assert len(raised.value.problems) == 1
