"""The five tools that the model can call. The host checks no arguments, and we run outside its sandbox."""

import json
import os
from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path

from dsh_git import shipped
from dsh_git.actions import batch, catalog, load, save, sessions, show
from dsh_git.actions.project import Project
from dsh_git.errors import DshGitError, UsageError
from dsh_git.jsontext import Json, Object
from dsh_git.redaction.redactor import mask

_ROWS = 50
_TEXT = 2000
_TOTAL = 16_000


def run(request: Object) -> Object:
    tool, arguments = request["tool"], _arguments(request["tool"], request.get("args"))
    project = _project(request, arguments.get("path"), writes=tool == "session_git_save")
    if tool == "session_git_save":
        result = _save(project, request, arguments)
    elif tool == "session_git_sessions":
        result = _bounded([asdict(row) for row in sessions.rows(project) if row.view == "active"])
    elif tool == "session_git_list":
        result = _bounded([asdict(row) for row in catalog.listing(project)])
    elif tool == "session_git_show":
        shown = show.show(catalog.find(project, arguments["file"]), project.rules, transcript=False)
        result = {**asdict(shown), "first_prompt": shown.first_prompt[:_TEXT]}
    else:
        result = _outcomes(load.load_named(project, [arguments["file"]], load.Options(), None).outcomes)
    text = json.dumps(mask(result, project.rules), ensure_ascii=False)
    return {"text": text if len(text) <= _TOTAL else f"{text[:_TOTAL]} (cut short)"}


def _arguments(tool: str, given: Json) -> Object:
    schema = next(one["parameters"] for one in json.loads(shipped.read("tools.json")) if one["name"] == tool)
    if not isinstance(given or {}, dict):
        raise UsageError("the arguments must be an object")
    arguments = {name: value for name, value in (given or {}).items() if value not in (None, "")}
    for name, value in arguments.items():
        if name not in schema["properties"]:
            raise UsageError(f"unknown argument; this tool takes {', '.join(schema['properties'])}")
        expected = schema["properties"][name]["type"]
        if (
            type(value) is not {"string": str, "boolean": bool}[expected]
            or "\0" in str(value)
            or len(str(value)) > 4096
        ):
            raise UsageError(f"`{name}` must be a {expected}")
    for name in schema.get("required", ()):
        if name not in arguments:
            raise UsageError(f"`{name}` is required")
    return arguments


def _project(request: Object, path: str | None, *, writes: bool) -> Project:
    mode = request.get("mode")
    workspace = Path(os.path.realpath(request["home"]))
    directory = Path(os.path.realpath(Path(request["cwd"], path or "")))
    is_confined = mode != "danger-full-access"
    if writes and mode not in ("workspace-write", "danger-full-access"):
        raise DshGitError(
            "this session is read-only, so it cannot save", hint="the user can run `git dsh save`"
        )
    if is_confined and not directory.is_relative_to(workspace):
        raise DshGitError("`path` is outside this session's workspace, which needs full access")
    if not directory.is_dir():
        raise UsageError("`path` is not a directory")
    project = Project.at(directory)
    # The agent can write .git, and so could point it at any other repository or worktree.
    root = project.repo.root
    is_around = workspace.is_relative_to(root) and os.path.lexists(root / ".git")
    if is_confined and not root.is_relative_to(workspace) and (writes or not is_around):
        raise DshGitError(
            "the repository's root is outside this session's workspace, which needs full access",
            hint="the user can run `git dsh save`",
        )
    return project


def _save(project: Project, request: Object, arguments: Object) -> Json:
    options = save.Options(saver=request["session"])
    if arguments.get("all"):
        return _outcomes(save.save(project, [], options, everything=True))
    # Another project's session is never the model's to copy into this one.
    query: str = arguments.get("sessionId") or request["session"]
    session = (
        query if query in (request["session"], request["agent"]) else sessions.find(project, query)[0].id
    )
    return _outcomes(save.save(project, [session], options))


def _outcomes(outcomes: Sequence[batch.Outcome[Json]]) -> Json:
    if len(outcomes) == 1 and outcomes[0].error:
        raise outcomes[0].error
    return _bounded(
        [{"id": one.name, "error": one.error.message} if one.error else vars(one.result) for one in outcomes]
    )


def _bounded(rows: list[Object]) -> Object:
    return {"count": len(rows), "items": rows[:_ROWS]}
