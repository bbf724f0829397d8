"""The server's page in Chromium, with stored exports of each kind of answer."""

import json
import shlex
import subprocess
import sys
import tarfile
from pathlib import Path

import pytest
from playwright.sync_api import expect

STORED = Path(__file__).parents[2] / "formats/1"
MODELS = ("tf-idf", "tag", "seasonal-naive", "classify")

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def url(tmp_path_factory):
    folder = tmp_path_factory.mktemp("served")
    for name in MODELS:
        with tarfile.open(STORED / f"{name}.tar.xz") as archive:
            archive.extractall(folder)
        (folder / "models" / name / "savedmodel").rename(folder / name)
    command = [sys.executable, "-m", "zoo_cli", "serve", *MODELS, "--port", "0"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True, cwd=folder) as server:
        yield server.stdout.readline().split()[-1]
        server.terminate()


@pytest.fixture
def page(url, browser):
    page, faults = browser.new_page(viewport={"width": 390, "height": 800}), []
    page.on("pageerror", faults.append)
    expect.set_options(timeout=60_000)
    page.goto(url)
    yield page
    assert page.evaluate("document.documentElement.scrollWidth") <= 390
    assert faults == []


def test_each_line_is_an_input_and_each_task_has_a_readable_answer(page):
    labels, tags, forecast, cutting = page.locator("section").all()
    page.fill("#text-text", "it's <b>busy</b>\n\n" + "owl " * 400 + "\na calm day\n")
    page.click("button")
    expect(labels.locator(".row")).to_have_count(3)
    expect(labels.locator(".row").first.locator("meter")).to_have_count(2)
    expect(labels.locator(".note").first).to_have_text("it's <b>busy</b>")
    expect(tags.locator(".row").last.locator(".word")).to_contain_text(["a", "calm", "day"])
    expect(cutting.locator(".row")).to_have_count(3)
    assert [row.locator(".warning").count() for row in cutting.locator(".row").all()] == [0, 1, 0]
    expect(forecast.get_by_role("alert")).to_contain_text("No answer.")

    _, _, body, address = shlex.split(labels.locator("pre").text_content())
    assert json.loads(body)["instances"][0] == {"text": "it's <b>busy</b>"}
    assert len(page.request.post(address, data=body).json()["predictions"]) == 3

    days = "".join(f"{day:02}.03.2024\t{day},5\n" for day in range(1, 11))
    page.fill("#table-history", f"Time\tValue\n{days}")
    page.check("#whole")
    page.click("button")
    expect(forecast.locator("tr").nth(1)).to_have_text("2024-03-114.5")
    expect(forecast.locator("svg polyline")).to_have_count(2)
    expect(labels.locator(".row")).to_have_count(1)

    page.fill("#table-history", days)
    page.fill("#text-text", " ")
    page.click("button")
    expect(forecast.get_by_role("alert")).to_contain_text("Paste it with a header such as")
    expect(labels.get_by_role("alert")).to_contain_text("Type a text first.")

    # No stored export gives spans.
    entities = {"start": [2, -1], "end": [6, -1], "type": ["LOC", ""]}
    for outputs, inputs, marked in [
        (entities, {"text": "🙂 Oslo!"}, "OsloLOC"),
        ({"answer": "Oslo", "start": 3, "end": 7}, {"context": "In Oslo."}, "Oslo"),
    ]:
        shown = "([outputs, inputs]) => element('p', {}, ...readable(outputs, inputs))"
        marks = page.evaluate_handle(shown, [outputs, inputs]).query_selector_all("mark")
        assert [mark.text_content() for mark in marks] == [marked]


def test_a_late_answer_does_not_replace_a_newer_one(page):
    section, held = page.locator("section").first, []
    page.route("**/tf-idf:predict", lambda route: held.append(route), times=1)
    page.fill("#text-text", "early")
    page.click("button")
    expect(section).to_have_attribute("aria-busy", "true")
    expect(page.locator("section").nth(1)).to_have_attribute("aria-busy", "false")
    page.fill("#text-text", "late")
    page.click("button")
    expect(section).to_have_attribute("aria-busy", "false")
    held[0].fulfill(json={"error": "too late"}, status=400)
    page.request.get(page.url + "health")
    expect(section.locator("pre")).to_contain_text("late")
    expect(section.get_by_role("alert")).to_have_count(0)
