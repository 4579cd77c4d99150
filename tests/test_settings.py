from advval_dagster.settings import Options, Settings


def test_an_editor_completes_every_setting():
    assert list(Options.__annotations__) == list(Settings.model_fields)
