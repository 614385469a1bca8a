"""Real runs of each kind, on tiny models, read in the terminal and driven in a browser."""

import csv
import io
import os
import shutil
from functools import cache
from xml.etree import ElementTree

import pandas as pd
import pytest
from playwright.sync_api import expect, sync_playwright

import tiny
from command import opclaims
from opclaims.report.page import render
from stand_ins import NLI, able_at_nli, few_pairs

BROWSER = shutil.which("chromium") or shutil.which("google-chrome")
NASTY = ["<script>document.title='run'</script>", "=1+1", "$\\frac$", "<img src=x onerror=alert(1)>"]
SWAP = ["--domain=countries", "-k", "op-swap-flips"]
RUNS = {
    "whole": ["--model=able", "--domain=countries", "--domain=arithmetic", *NLI],
    "findings": ["--model=model", "--domain=countries", "-k", "swaps-flip or op-swap-flips or op-swap-needs-prompt"],
    "own data": ["--model=model", "--domain=grid.csv", "-k", "op-swap-flips or op-composed-vs-donor or op-additive"],
    "several": ["--model=other", "--model=model", *SWAP[:-1], "swaps-flip or op-swap-flips"],
    "explored": ["--model=model", "--domain=countries", "-k", "op-inverted-u-single or op-additive"],
    "baseline": ["--model=other", "--baseline=model", *SWAP],
    "steering": ["--model=able", *NLI, "-k", "nli-contamination-sparse or nli-steers-three"],
    "published": ["--model=model", "--as=Qwen/Qwen3-1.7B", *SWAP],
    "unfinished": ["--model=model", "--model=other", *SWAP, "-p", "halting", "--override-ini=pythonpath={folder}"],
}
HALTING = """
def pytest_runtest_setup(item):
    if "other" in item.name:
        raise KeyboardInterrupt
"""
EVERY_RUN = [pytest.param(name, marks=[pytest.mark.long] * (name == "whole")) for name in RUNS]


@pytest.fixture(scope="module")
def run(tmp_path_factory, saved_model):
    """Makes the run of that name, once."""
    folder = tmp_path_factory.mktemp("runs")
    shutil.copytree(saved_model, folder / "model")
    tiny.save(folder / "other", seed=1, depth=6)
    able_at_nli("llama", 0, few_pairs(folder), folder / "able")
    rows = "".join(f"{operand},Rome {at},euro {at},Asia {at}\n" for at, operand in enumerate(NASTY))
    (folder / "grid.csv").write_text(f"operand,capital,<b>currency,$x^$\n{rows}")
    (folder / "halting.py").write_text(HALTING)

    @cache
    def make(name):
        if name == "baseline":
            opclaims(folder, "run", "--model=model", *SWAP, "--snapshot-update")
        done = opclaims(folder, "run", *(argument.format(folder=folder) for argument in RUNS[name]))
        (done.run / "report.html").write_text(render(done.run), encoding="utf-8")
        return done

    return make


@pytest.fixture(scope="module")
def browser():
    if not BROWSER:
        (pytest.fail if os.environ.get("CI") else pytest.skip)("no Chromium on PATH")
    with sync_playwright() as playwright:
        flags = ["--disable-background-networking", "--disable-component-update", "--disable-sync"]
        yield playwright.chromium.launch(executable_path=BROWSER, args=flags)


@pytest.fixture
def opened(run, browser):
    """Opens a run's report. Afterwards, nothing may have been fetched, and no script may have failed."""
    page, requests, failures = browser.new_page(), [], []
    page.on("request", lambda request: requests.append(request.url))
    page.on("pageerror", failures.append)
    page.on("console", lambda message: message.type == "error" and failures.append(message.text))

    def open_it(name):
        page.goto((run(name).run / "report.html").as_uri())
        return settled(page)

    yield open_it
    page.close()
    assert (failures, [url for url in requests if not url.startswith(("file:", "blob:"))]) == ([], [])


def settled(page):
    name = page.evaluate("location.hash.slice(1) || 'findings'")
    page.wait_for_selector(f"html[data-ready='{name}']")
    return page


def shown(page):
    return settled(page).locator("main > section:visible")


def follow(page, text):
    page.locator("a:visible", has_text=text).first.click()
    return shown(page)


def summary_of(done):
    """The terminal's lines, without pytest's own."""
    lines = done.output.splitlines()
    start = next(
        at for at, line in enumerate(lines) if " scale" in line and line.startswith(("1. ", "model", "able", "other"))
    )
    return lines[start : 1 + next(at for at, line in enumerate(lines) if line.startswith("next, "))]


@pytest.mark.parametrize("name", EVERY_RUN)
def test_the_terminal_fits_one_screen_and_names_the_next_command(run, name):
    lines = summary_of(run(name))
    assert len(lines) <= 60
    assert max(map(len, lines)) <= 100
    assert lines[-1].endswith("opclaims report results")
    assert all(" ".join(at["statement"].split()[:4]) in run(name).text for at in run(name).results["findings"])


@pytest.mark.parametrize("name", EVERY_RUN)
def test_every_table_has_a_chart_at_a_phones_width_and_every_link_leads_somewhere(opened, name):
    page = opened(name)
    page.set_viewport_size({"width": 375, "height": 800})
    lost = "[...document.links].filter(link => !document.getElementById(link.hash.slice(1))).map(link => link.hash)"
    assert page.evaluate(lost) == []
    for anchor in page.evaluate(
        "[...document.querySelectorAll('nav a, [data-table]')].map(at => at.hash ?? `#${at.id}`)"
    ):
        page.evaluate("anchor => { location.hash = anchor }", anchor)
        section = shown(page)
        assert page.evaluate("document.documentElement.scrollWidth") <= 375, anchor
        if anchor.startswith("#table-"):
            assert section.locator("figure").count() == section.locator(".plot svg").count() > 0, anchor
            assert section.locator(".warning").all_inner_texts() == []


def test_a_finding_leads_to_its_test_its_control_and_the_rows_behind_it(run, opened):
    page, [finding] = opened("findings"), run("findings").results["findings"]
    flipped = finding["tests"][0]["measured"]["swap.flipped_pairs"]
    expect(shown(page).locator("tr[data-id=swaps-flip]")).to_contain_text(f"Pairs flipped: {flipped}, needs 20")
    assert f"Pairs flipped: {flipped}, needs 20" in run("findings").text
    follow(page, finding["statement"])
    test = follow(page, "Adding v(target)")
    expect(test).to_contain_text("must be equal to “ordered pairs” (20)")
    expect(test).to_contain_text(f"Missed: {20 - flipped} below the threshold")
    expect(test).to_contain_text("The paper's is 20")
    expect(test).to_contain_text("swaps on 12 operands")
    assert test.locator("svg", has_text="the paper's value").count() == 1
    expect(follow(page, "depend on the prompt")).to_contain_text("It is a control of")
    rows = follow(page, "all figures, rows").locator("[data-list=rows]")
    rows.get_by_role("searchbox").fill("Japan currency capital")
    expect(rows.locator("tbody tr")).to_have_count(2)


def test_search_and_filters_narrow_the_tests(run, opened):
    tests, claims = follow(opened("findings"), "Tests"), run("findings").results["claims"]
    tests.get_by_role("searchbox").fill("UNRELATED prompt")
    expect(tests.locator("tr[data-id]:visible")).to_have_count(1)
    tests.get_by_role("searchbox").fill("")
    tests.get_by_label("Outcome").select_option(claims[0]["verdict"])
    expect(tests.locator("tr[data-id]:visible")).to_have_count(
        sum(at["verdict"] == claims[0]["verdict"] for at in claims)
    )


def test_users_text_stays_text_on_the_page_and_in_what_is_saved(opened):
    page = opened("own data")
    follow(page, "Measurements")
    table = follow(page, "Geometry on grid")
    assert all(table.locator("td").get_by_text(text, exact=True).count() for text in NASTY)
    assert (page.locator("img, b:text-is('currency')").count(), page.title() == "run") == (0, False)
    chart = table.locator("figure", has_text="States at the last token")
    saved = {}
    for kind in ("SVG", "CSV"):
        with page.expect_download() as download:
            chart.get_by_text(f"Save {kind}").click()
        saved[kind] = download.value.path().read_text(encoding="utf-8-sig")
    drawing = ElementTree.fromstring(saved["SVG"])
    assert {"<b>currency", "=1+1"} <= set(drawing.itertext())
    assert not [part for part in drawing.iter() if part.tag.endswith(("script", "img"))]
    assert {row["group"] for row in csv.DictReader(io.StringIO(saved["CSV"]))} == {*NASTY, "'=1+1"} - {"=1+1"}


def test_the_explorer_follows_its_controls(run, opened):
    explorer = follow(opened("explored"), "Explorer")
    for title, change in (
        ("How the states group", lambda chart: chart.get_by_label("Layer").fill("0")),
        ("How the states group", lambda chart: chart.get_by_label("Token").select_option(label="the operand's token")),
        ("share a word", lambda chart: chart.get_by_label("Layer").fill("1")),
    ):
        marks = (chart := explorer.locator("figure", has_text=title)).locator(".mark-symbol.role-mark path").first
        before = marks.get_attribute("transform")
        change(chart)
        expect(marks).not_to_have_attribute("transform", before)
    chart = explorer.locator("figure", has_text="dose by dose")
    chart.get_by_label("Swap").select_option(label="capital → currency")
    chart.get_by_label("Dose").fill("6")
    rows = pd.read_parquet(next(run("explored").run.rglob("generation.parquet")))
    rows = rows.query("source == 'capital' and target == 'currency' and site == 'band' and alpha == 4")
    assert chart.locator("td.exact").all_text_contents() == rows.text.tolist()
    assert list(map(float, chart.locator("td:nth-child(2)").all_inner_texts())) == pytest.approx(
        list(rows.margin), abs=0.01
    )


def test_a_chart_follows_the_theme(opened):
    page = opened("explored")
    label = follow(page, "Explorer").locator(".role-axis-label text").first
    light = label.get_attribute("fill")
    page.get_by_text("Light or dark").click()
    expect(label).not_to_have_attribute("fill", light)
    expect(page.locator("body")).to_have_css("background-color", "rgb(22, 24, 28)")


def test_models_stand_side_by_side_in_the_users_order(run, opened):
    assert shown(opened("several")).locator("thead").first.locator("th").all_inner_texts()[1:] == ["other", "model"]
    assert run("several").text.index("1. other") < run("several").text.index("2. model")


@pytest.mark.parametrize(
    ("name", "link", "text"),
    [
        ("baseline", "Findings", "snapshots of model"),
        ("baseline", "Findings", "weights"),
        ("unfinished", "Findings", "The run did not finish"),
        ("published", "This run", "section 4.1"),
        (
            "published",
            "This run",
            "pytest -m claims -k op-swap-flips --as=Qwen/Qwen3-1.7B --domain=countries --model=model",
        ),
        ("steering", "Measurements", "Steering, forward"),
    ],
)
def test_the_report_says_what_kind_of_run_it_was(opened, name, link, text):
    expect(follow(opened(name), link)).to_contain_text(text)


@pytest.mark.long
def test_a_whole_report_is_under_5_mb(run):
    assert (run("whole").run / "report.html").stat().st_size < 5e6
