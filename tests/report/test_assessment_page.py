import shlex

from helpers import deliveries
from sklearn.linear_model import LinearRegression

from advval_dagster import assess
from advval_dagster.cli.main import main

PHONE = {"width": 360, "height": 640}


def test_a_phones_first_screen_has_the_best_remedy_and_a_command_that_works(
    browser, tmp_path, monkeypatch
):
    monkeypatch.chdir(tmp_path)
    for name, side in (("train", deliveries(1500, 1)), ("test", deliveries(800, 2, further=0.7))):
        side.eval("minutes = minutes + 9 * distance ** 2").to_parquet(f"{name}.parquet")
    options = {"target": "minutes", "ignore": "depot", "model": LinearRegression()}
    page = browser.new_page(viewport=PHONE)
    page.set_content(assess("train.parquet", "test.parquet", **options).to_html())
    assert "The best remedy is to reweight" in page.locator("h1").first.inner_text()
    command = page.locator("code", has_text="advval weights")
    box = command.bounding_box()
    assert box["y"] + box["height"] < PHONE["height"]
    typed = command.inner_text().replace("TRAIN TEST", "train.parquet test.parquet")
    assert main(shlex.split(typed)[1:]) == 0
    assert (tmp_path / "weights.parquet").exists()
