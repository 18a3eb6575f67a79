"""The HTML report."""

import re
from html.parser import HTMLParser

import cortexfit
from helpers.configs import create_fit_config, create_simulation_config
from helpers.images import write_images
from helpers.recordings import write_session

SESSION_NAME = '<script>alert(1)</script> & "é"'


class ParsedPage(HTMLParser):
    """The tags, URLs and text nodes of an HTML document."""

    def __init__(self, html):
        super().__init__()
        self.tags = []
        self.urls = []
        self.text_nodes = []
        self.feed(html)

    def handle_starttag(self, tag, attributes):
        self.tags.append(tag)
        self.urls += [value for name, value in attributes if name in ("src", "href")]

    def handle_data(self, data):
        self.text_nodes.append(data)


def test_report_is_self_contained_and_escapes_names(project):
    write_session(project / "day", count=30)
    config = create_fit_config("day")
    config["fits"]["lab"]["sessions"][0]["session"] = SESSION_NAME

    html = (cortexfit.run(config, ["report.html"]) / "report.html").read_text()

    page = ParsedPage(html)
    assert SESSION_NAME in page.text_nodes
    assert page.tags.count("script") == 1
    assert "claim" not in html
    assert "Pospisil, D. A." in html
    url_types = {url.partition(";")[0] for url in page.urls if not url.startswith("#")}
    assert url_types == {"data:image/png"}
    assert "cross-validation over 3 folds" in html
    assert re.search("<code>[0-9a-f]{64}</code>", html)


def test_replication_reports_claims_and_every_figure_has_caption(project):
    write_images(project / "photos", 140)
    config = create_simulation_config(readouts=["ridge"], sessions=1) | {"replication": True}

    html = (cortexfit.run(config, ["report.html"]) / "report.html").read_text()

    assert html.index("readout reaches a held-out r²") < html.index("figures/gaudy_fig2.png")
    assert "other claims" in html
    assert html.count("<img") == html.count(".png</code>") == 2
