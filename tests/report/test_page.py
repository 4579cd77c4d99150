import pytest
from helpers import AWKWARD_NAMES, deliveries, in_cents

from advval_dagster import assess, validate


@pytest.fixture
def result(train, test):
    names = dict(zip(["income", "age", "plan"], AWKWARD_NAMES, strict=True))
    broken = in_cents(test).assign(age=test["age"] + 50, plan="$\\frac{<b>")
    return validate(train.rename(columns=names), broken.rename(columns=names), target="churned")


@pytest.mark.parametrize("width", [360, 1280])
def test_the_page_stands_alone_and_shows_names_as_typed(browser, result, width):
    page, requests = browser.new_page(viewport={"width": width, "height": 800}), []
    page.on("request", lambda request: requests.append(request.url))
    page.set_content(result.to_html())
    assert sorted(page.locator("h3 bdi").all_inner_texts()) == sorted(AWKWARD_NAMES)
    assert page.locator("script, a, b").count() == 0
    assert (
        page.evaluate("[...document.images].map(image => image.naturalWidth > 400)") == [True] * 5
    )
    assert page.evaluate("document.documentElement.scrollWidth") == width
    assert all(url.startswith("data:") for url in requests)
    for culprit in result.culprits:
        assert culprit.explanation in page.inner_text("body")


def test_a_notebook_shows_the_same(result):
    assert result._repr_html_().strip() in result.to_html()


def test_the_summary_gives_the_line_to_rerun_with(train, test):
    summary = str(validate(train, in_cents(test), ignore="age"))
    assert summary.startswith("FAIL")
    assert "rerun with ignore=['age', 'income']" in summary


def test_the_page_gives_advice_for_python_and_for_the_shell(train, test):
    page = validate(train, in_cents(test)).to_html()
    assert "ignore=[&#39;income&#39;]" in page
    assert "<code>--ignore income</code>" in page


def test_a_pass_by_allowance_does_not_say_that_the_splits_match(train, test):
    assert str(validate(train, test)).startswith("PASS: train and test match.")
    allowed = validate(train, test.assign(age=test["age"] + 9), warn_auc=0.8, max_auc=0.9)
    assert str(allowed).startswith("PASS: train and test differ no more than is allowed for.")


def test_an_assessment_opens_on_its_scores_and_shows_names_as_typed(browser):
    names = {"distance": AWKWARD_NAMES[0]}
    train, test = (deliveries(600, shift, shift).rename(columns=names) for shift in (0, 1))
    found, page = assess(train, test, target="minutes"), browser.new_page()
    page.set_viewport_size({"width": 360, "height": 800})
    page.set_content(found.to_html())
    assert f"Expect {found.expected_score:.4g} on test" in page.locator("h1").first.inner_text()
    assert f"drop {AWKWARD_NAMES[0]!r}" in page.inner_text(".scores")
    assert page.locator("script").count() == 0
    assert page.evaluate("document.querySelector('.scores img').naturalWidth") > 400
    assert page.evaluate("document.documentElement.scrollWidth") == 360
