import pytest

from tickgate_cdk.sources import jobs_module, users_files


def write(folder, *names):
    for name in names:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text("")
    return folder


def test_secrets_environments_and_build_output_are_never_shipped(tmp_path):
    shipped = ["jobs.py", "myapp/env/settings.py", "myapp/templates/report.html"]
    write(tmp_path, *shipped, ".env", "myapp/.env.local", "prod.env", ".git/config")
    write(tmp_path, ".venv/x.py", "env/pyvenv.cfg", "env/x.py", ".tickgate/data", "cdk.out/x")
    write(tmp_path, "out/.tickgate-packages/x.zip", "out/x.json", "myapp/__pycache__/x.pyc")
    assert sorted(users_files(tmp_path, [])) == shipped


@pytest.mark.parametrize("pattern", ["tests", "tests/", "./tests", "myapp/tests", "*/test_*.py"])
def test_exclude_takes_a_name_or_a_path_as_people_write_them(tmp_path, pattern):
    write(tmp_path, "myapp/jobs.py", "myapp/tests/test_jobs.py")
    assert list(users_files(tmp_path, [pattern])) == ["myapp/jobs.py"]


def test_links_are_followed_but_not_round_a_loop(tmp_path):
    write(tmp_path, "src/jobs.py", "shared/money.py")
    (tmp_path / "src/shared").symlink_to(tmp_path / "shared")
    (tmp_path / "shared/back").symlink_to(tmp_path / "src")
    assert list(users_files(tmp_path / "src", [])) == ["jobs.py", "shared/money.py"]


def test_a_module_that_would_hide_tickgate_is_refused(tmp_path):
    with pytest.raises(ValueError, match="would hide Tickgate's own module"):
        users_files(write(tmp_path, "tickgate.py"), [])


@pytest.mark.parametrize("jobs", ["myapp.jobs", "myapp/jobs.py", "src/myapp/jobs.py"])
def test_jobs_may_be_a_module_or_a_path(tmp_path, monkeypatch, jobs):
    monkeypatch.chdir(tmp_path)
    code = write(tmp_path / "src", "myapp/jobs.py")
    assert jobs_module(jobs, code, users_files(code, []), has_requirements=False) == "myapp.jobs"


def test_jobs_may_come_from_a_requirement_but_a_misplaced_local_module_is_caught(tmp_path):
    files = users_files(write(tmp_path, "src/myapp/jobs.py"), [])
    assert jobs_module("bought.jobs", tmp_path, files, has_requirements=True) == "bought.jobs"
    with pytest.raises(ValueError, match="`code` is the folder that Python imports from"):
        jobs_module("myapp.jobs", tmp_path, files, has_requirements=True)
