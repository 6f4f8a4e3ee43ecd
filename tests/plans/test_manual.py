from tests.docs.test_pages import examples


def test_the_examples_run(tickgate, monkeypatch, capsys):
    monkeypatch.setattr("tickgate.Client", lambda: tickgate.client, raising=False)
    names = {"__name__": "__main__"}
    for example in examples("docs/plans.md"):
        exec(example, names)
    assert "running 0 of 1" in capsys.readouterr().out
    tickgate.advance("1d")
    (run,) = tickgate.assert_runs("acme", "report")
    assert run.scheduled_for.hour == 19  # 04:00 in Tokyo.
