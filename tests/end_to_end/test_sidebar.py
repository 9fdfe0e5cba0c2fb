"""The life cycle against real hosts, the web profile among them."""

import json

import pytest

from tests.conftest import RELEASES
from tests.support.hosts import Acp, Host, Sdk, add_plugin, wait_until
from tests.support.logs import holders_of, stored_logs
from tests.support.model import bash

SESSION = "session-aaaaaaaa-1111-4111-8111-000000000003"
# Stands in for a browser: it records what the host announces, and opens a session when asked to.
BROWSER = """
import { appendFileSync, existsSync, readFileSync, rmSync, writeFileSync } from 'node:fs'
export const inject = ['sessionController', 'workspaceRegistry']
export function apply(ctx) {
  const here = (name) => new URL(name, import.meta.url)
  for (const event of ['added', 'removed'])
    ctx.on(`api-session/${event}`, (row) =>
      appendFileSync(here('seen'), `${event} ${JSON.stringify(row)}\\n`))
  ctx.sessionController.list({}, AbortSignal.timeout(30000))
    .then((listed) => writeFileSync(here('ready'), JSON.stringify(listed)))
  setInterval(() => {
    if (!existsSync(here('open'))) return
    const resumeSessionId = readFileSync(here('open'), 'utf8')
    rmSync(here('open'))
    ctx.get('agents').resume({ resumeSessionId, agentOptions: {} })
  }, 100)
}
"""


def web_host(release, repo, model):
    (ready := repo.home / "other" / "ready").unlink(missing_ok=True)
    host = Host(release, repo, model, "web", "--port", "0", "--no-open")
    try:
        wait_until(lambda: ready.exists() and repo.dsh("status", "--json").json["hosts_running"])
    except BaseException:
        host.__exit__()
        raise
    return host


def registry(repo):
    stored = json.loads((repo.home / "storages" / "workspace.json").read_text(encoding="utf-8"))
    workspaces = {one["path"]: one["sessionIds"] for one in stored["tables"]["workspaces"].values()}
    return workspaces.get(str(repo.root), []), stored["global"]["archivedSessionIds"]


def test_a_running_web_host_follows_load_archive_delete_and_restore(newest, repo, model):
    with Sdk(newest, repo, model) as host:
        host.prompt(SESSION, "Tidy the sidebar")
    repo.dsh("save")
    repo.dsh("install")
    add_plugin(repo, BROWSER)

    with web_host(newest, repo, model):
        loaded = repo.dsh("load", SESSION, "--json").json["results"][0]
        copy, seen = loaded["id"], repo.home / "other" / "seen"
        assert loaded["notices"] == [] and copy in registry(repo)[0]
        assert copy in seen.read_text(encoding="utf-8") and loaded["title"] in seen.read_text(
            encoding="utf-8"
        )
        repo.dsh("archive", copy)
        assert registry(repo)[1] == [copy]
        repo.dsh("unarchive", copy)
        assert registry(repo)[1] == []

        repo.write({repo.home / "other" / "open": copy})
        wait_until(lambda: "live" in repo.dsh("sessions").out)
        repo.dsh("delete", copy, "--yes")
        assert registry(repo) == ([SESSION], []) and f'removed "{copy}"' in seen.read_text(encoding="utf-8")
        repo.dsh("restore", copy)
        assert copy in registry(repo)[0]

    offline = repo.dsh("load", SESSION, "--json").json["results"][0]["id"]
    repo.dsh("archive", copy)
    with web_host(newest, repo, model):
        rows = {
            row["sessionId"]: row for row in json.loads(repo.read(repo.home / "other" / "ready"))["items"]
        }
        assert loaded["title"] in json.dumps(rows[offline])
        repo.dsh("unarchive", copy)
        assert offline in registry(repo)[0] and registry(repo)[1] == []


def test_a_deleted_and_restored_session_resumes_and_a_purged_one_leaves_no_phrase(
    recent_release, repo, model
):
    repo.dsh("install")
    model.script = {"GO": [bash("touch made")]}
    with Acp(recent_release, repo, model) as host:
        host.prompt(session := host.new(), "GO with a memorable phrase")
        assert "loaded" in repo.dsh("delete", session, "--yes", status=3).err

    repo.dsh("delete", session, "--yes")
    assert not repo.exists("made") and not stored_logs(repo.home)
    repo.dsh("restore", session)
    with Acp(recent_release, repo, model) as host:
        host.resume(session)
        host.prompt(session, "Again")
    repo.dsh("purge", session, "--yes")

    assert "a memorable phrase" in model.last_history
    assert holders_of(b"memorable", repo.home, repo.root / ".git" / "dsh") == []


def test_unarchive_and_delete_work_under_a_web_host_that_cannot_unarchive(repo, model):
    if not (release := next((one for one in RELEASES if one.format == 3), None)):
        pytest.skip("DSH 0.1.5 is not installed")
    with Sdk(release, repo, model) as host:
        host.prompt(SESSION, "Tidy the sidebar")
    repo.write({repo.home / "cordis.patch.yml": "- {id: session-title-llm, disabled: true}\n"})
    repo.dsh("install")
    add_plugin(repo, BROWSER)

    with web_host(release, repo, model):
        for command in ("archive", "unarchive"):
            repo.dsh(command, SESSION)
        assert registry(repo)[1] == []
        assert repo.dsh("delete", SESSION, "--yes", "--json").json["results"][0]["notices"] == []
