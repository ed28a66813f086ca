"""axe-core finds nothing serious, in either theme."""

import pytest
from axe_playwright_python.sync_playwright import Axe

from .built import ERROR, GUIDE, HOME, NOTEBOOK, TABLE
from .tabs import DESKTOP, PHONE, search

THEMES = {"light": "default", "dark": "slate"}
# Playwright is slow to carry the whole result, so the rules that pass come back as a count.
RUN_AXE = """async part => {
  const {passes, violations} = await axe.run(part ?? document, {resultTypes: ["violations"]});
  return {passes: passes.length, violations};
}"""


def serious_findings(tab, part=None):
    tab.evaluate(Axe().axe_script)
    results = tab.evaluate(RUN_AXE, part)
    assert results["passes"]
    return [
        f"{tab.url}: {finding['id']}: {node['html'][:150]}: {node['failureSummary']}"
        for finding in results["violations"]
        if finding["impact"] in ("serious", "critical")
        for node in finding["nodes"]
    ]


@pytest.mark.parametrize("theme", THEMES)
@pytest.mark.parametrize("screen", [PHONE, DESKTOP], ids=["phone", "desktop"])
def test_each_kind_of_page(visit, server, screen, theme):
    tab = visit(HOME, color_scheme=theme, **screen)
    assert tab.get_attribute("body", "data-md-color-scheme") == THEMES[theme]
    findings = []
    for url in [HOME, GUIDE, ERROR, TABLE, NOTEBOOK, "404.html"]:
        tab.goto(server.url + url)
        findings += serious_findings(tab)
    assert not findings, "\n".join(findings)


@pytest.mark.parametrize("theme", THEMES)
def test_search_results(visit, theme):
    tab = visit(HOME, color_scheme=theme, reduced_motion="reduce", **DESKTOP)
    assert search(tab, "grad is None")
    findings = serious_findings(tab, ".md-search")
    assert not findings, "\n".join(findings)
