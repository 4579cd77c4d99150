import os

import pytest
from feeds import feed, on_days, spoiled, tonight
from helpers import in_cents

from advval_dagster import validate
from advval_dagster.report import charts, drawing, labels, period_charts
from advval_dagster.report.labels import Labeller

pytestmark = pytest.mark.filterwarnings("error:Glyph")  # matplotlib's word for a box


@pytest.fixture
def figures(monkeypatch):
    """Every figure that is drawn."""
    seen, canvas = [], drawing.FigureCanvasAgg
    monkeypatch.setattr(drawing, "FigureCanvasAgg", lambda one: seen.append(one) or canvas(one))
    return seen


@pytest.fixture
def japanese(train, test):
    names = {"income": "年収"}
    return validate(train.rename(columns=names), in_cents(test).rename(columns=names))


def test_a_second_culprit_has_one_importance_in_the_table_and_the_chart(
    browser, figures, train, test
):
    result = validate(train, in_cents(test).assign(age=test["age"] + 50))
    page = browser.new_page()
    page.set_content(result.to_html())
    row = page.locator("details tr").nth(2).text_content().split()
    axes = figures[1].axes[0]
    second = result.culprits[1]
    assert second.importance > 0.4
    assert axes.patches[1].get_width() == second.importance
    assert axes.texts[1].get_text() == f"{second.importance:.3f}"
    assert row[0] == axes.get_yticklabels()[1].get_text() == second.column
    assert row[-1] == f"{second.importance:.3f}"
    assert f"and without {second.column} too" in page.inner_text("body")
    assert "Without it and the one above, the AUC is 0." in str(result)


def test_a_clean_run_draws_nothing_of_the_classifier(figures, train, test):
    validate(train, test).to_html()
    assert figures == []


def test_a_history_names_its_axes_and_keeps_its_legend_off_the_data(figures):
    days = feed()
    hit = on_days(days, -1) & (days["shop"] == "North")
    period_charts.history_chart(tonight(spoiled(days, "age", lambda x: x * 100, hit)).culprits)
    (axes,), (legend,) = figures[0].axes, figures[0].legends
    assert axes.get_xlabel() == "day\nonly rows where shop is North"
    assert axes.get_ylabel() == "mean of the middle 80%\n(log scale)"
    assert not legend.get_window_extent().overlaps(axes.get_tightbbox())


@pytest.mark.parametrize(
    ("texts", "expected"),
    [
        (["age", "a_long_name_that_shares_nothing"], ["age", "a_long_name_that_shares…"]),
        (
            ["customer_lifetime_value_in_euros", "customer_lifetime_value_in_dollars"],
            ["custome…e_value_in_euros", "custome…value_in_dollars"],
        ),
        (
            [f"customer_lifetime_value_{n}_as_of_the_last_full_month" for n in (30, 90)],
            ["custome…lue_30_as_of_th…", "custome…lue_90_as_of_th…"],
        ),
    ],
)
def test_long_labels_keep_what_sets_them_apart(texts, expected):
    assert Labeller()(texts, 24) == expected


def test_labels_that_no_cut_sets_apart_are_numbered():
    texts = [f"{'x' * 30}{one}{'y' * 30}{other}" for one in "ab" for other in "cd"]
    label = Labeller()
    assert label(texts, 24) == ["(1)", "(2)", "(3)", "(4)"]
    assert label.key[3] == f"(4) is {texts[3]}"


def test_japanese_is_drawn_in_an_installed_font(figures, japanese):
    if labels._font_with("年") is None and not os.environ.get("CI"):
        pytest.skip("install a Japanese font")
    assert (
        charts.importance_chart(japanese).key == charts.culprit_chart(japanese.culprits).key == ()
    )
    assert figures[0].axes[0].get_yticklabels()[0].get_text() == "年収"
    assert figures[1].axes[0].get_title("left") == "年収"


def test_without_a_font_the_page_gives_the_name_as_text(monkeypatch, figures, japanese):
    monkeypatch.setattr(labels, "_installed_fonts", list)
    monkeypatch.setattr(labels, "_font_with", labels._font_with.__wrapped__)
    assert japanese.to_html().count("(1) is 年収") == 2
    assert figures[1].axes[0].get_yticklabels()[0].get_text() == "(1)"
