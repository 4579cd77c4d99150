"""A replay's page in a real browser."""

import pytest
from feeds import feed, on_days, spoiled
from helpers import AWKWARD_NAMES
from playwright.sync_api import expect
from test_replay import in_cents, replayed


@pytest.fixture(scope="module")
def found():
    table = in_cents(in_cents(in_cents(feed(days=24), 9, 9), 15, 15), 21)
    table = spoiled(table, "shop", lambda shop: "</pre><b>" + shop, on_days(table, 12, 12))
    return replayed(
        table.rename(columns=dict(zip(["price", "age", "shop"], AWKWARD_NAMES, strict=True)))
    )


@pytest.mark.parametrize("width", [360, 1280])
def test_the_grid_opens_each_diagnosis_and_history(browser, found, width, tmp_path):
    (tmp_path / "page.html").write_text(found.to_html(), encoding="utf-8")
    page, requests = browser.new_page(viewport={"width": width, "height": 800}), []
    page.on("request", lambda request: requests.append(request.url))
    page.goto((tmp_path / "page.html").as_uri())
    assert page.inner_text("h1") == str(found).splitlines()[0]
    assert set(AWKWARD_NAMES) <= set(page.locator(".grid bdi").all_inner_texts())
    assert page.inner_text("pre") == found.to_code()
    assert page.locator("script, b").count() == 0

    strip = page.locator(".strip").nth(2)  # of the column with the most stops
    incident = found.incidents[-1]
    diagnosis = page.locator(f"#incident-{len(found.incidents)}")
    expect(diagnosis).to_be_hidden()
    place = (found.periods.index(incident.periods[0]) + 0.5) / len(found.periods)
    strip.click(position={"x": place * strip.bounding_box()["width"], "y": 5})
    explanation = diagnosis.get_by_text(incident.periods[0].culprits[0].explanation)
    expect(explanation).to_be_in_viewport()

    page.locator(".grid").get_by_text(AWKWARD_NAMES[0]).click()
    chart = page.locator("#column-1 figure").first
    expect(chart).to_be_in_viewport()
    stops = [period.verdict_of(AWKWARD_NAMES[0]) for period in found.periods].count("fail")
    assert chart.locator("circle.fail").count() == stops > 0
    assert page.evaluate("document.documentElement.scrollWidth") == width
    assert all(url.startswith(("file:", "data:")) for url in requests)


def test_a_notebook_shows_the_same(found):
    assert found._repr_html_().strip() in found.to_html()
