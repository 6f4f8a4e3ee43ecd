import re

import pytest


def script_of(dev):
    return "/" + re.search(r'src="([^"]+)"', dev.request("GET", "/").data.decode())[1]


def test_the_page_allows_nothing_inline_and_nothing_from_outside(dev):
    policy = dev.request("GET", "/").headers["Content-Security-Policy"]
    sources = {source for rule in policy.split("; ") for source in rule.split()[1:]}
    assert policy.startswith("default-src 'none'")
    assert sources == {"'none'", "'self'", "'script'"}


def test_the_browser_refuses_to_parse_text_as_markup(tab, dev):
    tab.page.goto(dev.url)
    with pytest.raises(Exception, match="TrustedHTML"):
        tab.page.evaluate("document.body.innerHTML = '<b>bold</b>'")
    assert "TrustedHTML" in tab.complaints.pop()


def test_only_this_releases_files_may_be_cached(dev):
    script = script_of(dev)
    other = re.sub(r"/static/\w+/", "/static/other/", script)
    assert "immutable" in dev.request("GET", script).headers["Cache-Control"]
    assert dev.request("GET", other).headers["Cache-Control"] == "no-store"
    assert dev.request("GET", "/").headers["Cache-Control"] == "no-store"


@pytest.mark.parametrize("name", ["app/none.js", "%2E%2E/dashboard.py", "app/..%2F..%2Fapp.py"])
def test_nothing_but_the_static_files_is_served(dev, name):
    assert dev.request("GET", f"/static/any/{name}").status == 404
