"""The manual's examples run, and its links and named tests exist."""

import re
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def examples(*pages):
    text = "\n".join((ROOT / page).read_text() for page in pages)
    return re.findall(r"^```python\n(.*?)^```", text, re.DOTALL | re.MULTILINE)


@pytest.fixture
def run(tickgate, monkeypatch):
    monkeypatch.setattr("tickgate.Client", lambda: tickgate.client, raising=False)

    def run(*pages):
        names = {"__name__": "__main__"}
        for example in examples(*pages):
            exec(example, names)
            tickgate.use(names.get("jobs", []))
        return names

    return run


def test_the_readmes_job_fires(run, capsys):
    run("README.md")
    printed = capsys.readouterr().out.splitlines()
    assert "report 8 for acme" in printed and "succeeded" in printed


def test_the_examples_of_jobs_triggers_and_tenants_run(run, tickgate, capsys):
    names = run("docs/jobs.md", "docs/triggers.md", "docs/tenants.md")
    assert "Calendar 'holidays' excludes it." in capsys.readouterr().out
    tickgate.advance("1d")
    tickgate.assert_runs("acme", count=2)
    assert tickgate.client_for(names["key"]).whoami().role == "operator"


def test_the_example_of_shared_limits_runs(run, tickgate):
    run("docs/shared-limits.md")
    tickgate.advance("1m")
    tickgate.assert_runs("acme", count=1)


def test_the_applications_example_runs(run, tickgate):
    run("docs/applications.md")
    data = {"customer": "0" * 32, "amount": "1.10", "due": "2030-02-01"}
    tickgate.client.tenant("acme").enqueue("invoice.create", data=data)
    tickgate.advance("6m")
    assert [run.result for run in tickgate.assert_runs("acme")] == ["2.20", None]


@pytest.mark.parametrize("name", re.findall(r"def (test_\w+)", examples("docs/testing.md")[0]))
def test_the_example_tests_pass(run, tickgate, name):
    run("docs/testing.md")[name](tickgate)


def test_a_failed_assertion_lists_what_was_there(run, tickgate):
    names = run("docs/testing.md")
    names["mail"].side_effect = ConnectionError("refused")
    tickgate.client.tenant("acme").enqueue(names["send_report"].bind(report_id=7))
    tickgate.advance()
    with pytest.raises(AssertionError, match=r"report\.send  retrying  ConnectionError: refused"):
        tickgate.assert_runs("acme")


def test_every_link_leads_somewhere():
    links = [
        (page, link)
        for page in PAGES
        for link in re.findall(r"\]\((?!http)([^)#]+)", page.read_text())
    ]
    assert not [(page.name, link) for page, link in links if not (page.parent / link).exists()]


def test_every_test_that_the_guarantees_name_exists():
    source = "".join(path.read_text() for path in (ROOT / "tests").rglob("*.py"))
    named = re.findall(r"`([a-z]+(?:_[a-z]+){2,})`", (ROOT / "docs/guarantees.md").read_text())
    assert named and not [name for name in named if f"def {name}(" not in source]
