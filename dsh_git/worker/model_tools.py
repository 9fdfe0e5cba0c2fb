"""The tools that the model can call. The host checks no arguments, and we run outside its sandbox."""

import json
import os
from collections.abc import Callable, Sequence
from pathlib import Path

from dsh_git import load, outcomes, platforms, redaction, review, save, sessions, shipped
from dsh_git.documents import to_json
from dsh_git.errors import DshGitError, UsageError
from dsh_git.jsontext import Json, Object
from dsh_git.project import Project
from dsh_git.sessions import Catalog, Scope

_MOST_ROWS = 50
_LONGEST_PROMPT = 2000
_LONGEST_ANSWER = 16_000
_LONGEST_ARGUMENT = 4096
_TYPES = {"string": str, "boolean": bool}


def run(request: Object) -> Object:
    """Run a tool, and return its result as redacted JSON."""
    tool = request["tool"]
    arguments = _checked_arguments(tool, request.get("args"))
    project = _permitted_project(request, arguments.get("path"), writes=tool == "session_git_save")
    rules = project.rules  # A policy that cannot be read stops the tool before it does anything.
    result = _TOOLS[tool](Catalog(project), arguments, request)
    text = json.dumps(redaction.mask(result, rules), ensure_ascii=False)
    return {"text": text if len(text) <= _LONGEST_ANSWER else f"{text[:_LONGEST_ANSWER]} (cut short)"}


def _is_acceptable(value: Json, expected_type: str) -> bool:
    if type(value) is not _TYPES[expected_type]:
        return False
    return "\0" not in str(value) and len(str(value)) <= _LONGEST_ARGUMENT


def _checked_arguments(tool: str, given: Json) -> Object:
    """Return the arguments that are not empty, if they fit the tool's schema."""
    specs = json.loads(shipped.read("tools.json"))
    schema = next(spec["parameters"] for spec in specs if spec["name"] == tool)
    if not isinstance(given or {}, dict):
        raise UsageError("arguments-not-an-object")
    arguments = {name: value for name, value in (given or {}).items() if value not in (None, "")}
    for name, value in arguments.items():
        if name not in schema["properties"]:
            raise UsageError("unknown-argument", known=", ".join(schema["properties"]))
        expected = schema["properties"][name]["type"]
        if not _is_acceptable(value, expected):
            raise UsageError("argument-of-wrong-type", name=name, type=expected)
    for name in schema.get("required", ()):
        if name not in arguments:
            raise UsageError("argument-required", name=name)
    return arguments


def _permitted_project(request: Object, path: str | None, *, writes: bool) -> Project:
    """Return the repository that a tool works in, within what the calling session's sandbox allows."""
    mode = request.get("mode")
    workspace = Path(os.path.realpath(request["home"]))
    is_confined = mode != "danger-full-access"
    named = Path(request["cwd"], path or "")
    if is_confined and platforms.is_on_other_share(named, request["cwd"]):
        raise DshGitError("path-outside-workspace")
    directory = Path(os.path.realpath(named))
    if writes and mode not in ("workspace-write", "danger-full-access"):
        raise DshGitError("session-read-only")
    if is_confined and not directory.is_relative_to(workspace):
        raise DshGitError("path-outside-workspace")
    if not directory.is_dir():
        raise UsageError("path-not-a-directory")
    project = Project.at(directory)
    # The agent can write .git, and so could point it at any other repository or worktree.
    root = project.repo.root
    is_around = workspace.is_relative_to(root) and os.path.lexists(root / ".git")
    is_allowed = root.is_relative_to(workspace) or (is_around and not writes)
    if is_confined and not (is_allowed and project.store.is_own_git_dir()):
        raise DshGitError("repository-outside-workspace")
    return project


def _save(catalog: Catalog, arguments: Object, request: Object) -> Json:
    def save_one(session: sessions.Session) -> save.Saved:
        plan = save.SavePlan(session, save.SaveOptions(saver=request["session"]))
        if plan.destroys:
            raise DshGitError("save-would-lose-turns", session=session.id)
        return plan.run(plan.fingerprint)

    save.require_host_store(catalog.project)
    if not arguments.get("all"):
        name = arguments.get("sessionId") or request["session"]
        session = sessions.resolve(catalog, name, Scope.STORED)
        # Another project's session is never the model's to copy into this one.
        if not session.is_own and name not in (request["session"], request["agent"]):
            raise DshGitError("no-session-matches", name=name)
        return _bounded([save_one(session)])
    done = outcomes.each(save.choose_sessions(catalog, everything=True), save_one, lambda session: session.id)
    return _bounded([outcome.result or {"id": outcome.name, "error": str(outcome.error)} for outcome in done])


def _list_sessions(catalog: Catalog, _arguments: Object, _request: Object) -> Json:
    return _bounded([row for row in sessions.session_rows(catalog) if row.view == "active"])


def _list_exports(catalog: Catalog, _arguments: Object, _request: Object) -> Json:
    return _bounded(sessions.export_rows(catalog))


def _exported(catalog: Catalog, name: str) -> sessions.Session:
    """Return the exported session of this name, unless it is retracted.

    A retracted session's file may be left on a branch. Only a person may still ask for it.
    """
    session = sessions.resolve(catalog, name, Scope.EXPORTED)
    if session.is_retracted:
        raise DshGitError("export-retracted")
    return session


def _show(catalog: Catalog, arguments: Object, _request: Object) -> Json:
    overview = review.show(_exported(catalog, arguments["file"]), transcript=False)
    return {**to_json(overview), "first_prompt": overview.first_prompt[:_LONGEST_PROMPT]}


def _search(catalog: Catalog, arguments: Object, _request: Object) -> Json:
    filters = {name: arguments.get(name, "") for name in ("author", "file")}
    query = review.session_search.Query([arguments["words"]], shared_only=True, **filters)
    return _bounded(review.session_search.search(catalog.project, query))


def _load(catalog: Catalog, arguments: Object, _request: Object) -> Json:
    plan = load.LoadPlan(_exported(catalog, arguments["file"]), load.LoadOptions())
    return _bounded([plan.run()])


_TOOLS: dict[str, Callable[[Catalog, Object, Object], Json]] = {
    "session_git_save": _save,
    "session_git_sessions": _list_sessions,
    "session_git_list": _list_exports,
    "session_git_show": _show,
    "session_git_search": _search,
    "session_git_load": _load,
}


def _bounded(rows: Sequence[object]) -> Object:
    """Return the first rows, with the count of all."""
    return {"count": len(rows), "items": to_json(rows[:_MOST_ROWS])}
