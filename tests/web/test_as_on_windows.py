"""The page, where Python's library answers as it does on Windows."""

import errno
import mimetypes
import time
from datetime import datetime

import pytest

from dsh_git.project import Project
from dsh_git.web import app, view_routes


@pytest.fixture
def get(repo, monkeypatch):
    """Starts the page in this process, and returns its answer for a path."""
    for name, value in repo.env.items():
        monkeypatch.setenv(name, value)

    def answer(path):
        client = app.create_alone(Project.at(repo.root), "lasting", "single").test_client()
        client.get("http://localhost:8377/?token=lasting")
        return client.get(f"http://localhost:8377{path}", buffered=True)

    return answer


def out_of_range(*_arguments):
    raise OSError(errno.EINVAL, "Invalid argument")


@pytest.mark.parametrize(("suffix", "expected"), [(".js", "text/javascript"), (".css", "text/css")])
def test_a_wrong_type_in_the_registry_does_not_reach_the_browser(get, monkeypatch, suffix, expected):
    mimetypes.init()
    monkeypatch.setitem(mimetypes.types_map, suffix, "text/plain")

    assert get(f"/static/app{suffix}").mimetype == expected


def test_a_search_since_a_date_before_1970_works(repo, get, monkeypatch):
    repo.session(title="Tidy the docs")
    monkeypatch.setattr(view_routes, "datetime", type("Early", (datetime,), {"timestamp": out_of_range}))

    assert "Tidy the docs" in get("/?q=docs&since=1969-01-01").text


def test_a_time_that_the_system_cannot_convert_does_not_stop_the_list(repo, get, monkeypatch):
    repo.session(title="Tidy the docs")
    repo.dsh("save")
    monkeypatch.setattr(time, "localtime", out_of_range)

    assert "Tidy the docs" in get("/").text
