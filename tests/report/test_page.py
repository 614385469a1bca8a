import shutil

import pytest
from playwright.sync_api import sync_playwright

from command import opclaims

BROWSER = shutil.which("chromium") or shutil.which("google-chrome")
NASTY = ["<script>document.title='run'</script>", "=1+1", "$\\frac$", "<img src=x onerror=alert(1)>"]


@pytest.mark.skipif(not BROWSER, reason="no Chromium on PATH")
def test_the_report_works_offline_at_any_width_and_text_stays_text(here):
    rows = "".join(f"{operand},Rome {at},euro {at},Asia {at}\n" for at, operand in enumerate(NASTY))
    (here / "grid.csv").write_text(f"operand,capital,<b>currency,$x^$\n{rows}")
    opclaims(here, "run", "--model=model", "--domain=grid.csv", "-k", "op-swap- or op-composed-vs-donor or op-additive")
    assert opclaims(here, "report", "results", "--out=report.html").status == 0
    assert "| `op-swap-flips` |" in opclaims(here, "report", "results", "--markdown").output

    with sync_playwright() as playwright:
        flags = ["--disable-background-networking", "--disable-component-update", "--disable-sync"]
        page, requests = playwright.chromium.launch(executable_path=BROWSER, args=flags).new_page(), []
        page.on("request", lambda request: requests.append(request.url))
        page.goto((here / "report.html").as_uri())
        page.locator("section", has_text="composition on grid").get_by_text("Raw generations").click()

        assert [url for url in requests if not url.startswith("data:")] == [page.url]
        assert page.locator("script, b:text('currency')").count() == 0
        assert all(page.locator("details[open]").get_by_text(text, exact=True).first.is_visible() for text in NASTY)
        assert "not one of the paper's models" in page.locator("blockquote").inner_text()
        assert page.evaluate("[...document.images].map(image => image.naturalWidth > 0)") == [True] * 3
        for width in (1400, 375):
            page.set_viewport_size({"width": width, "height": 800})
            assert page.evaluate("document.documentElement.scrollWidth") <= width
