"""Which repository a request is about."""

from pathlib import Path
from typing import Any

from flask import Flask, g, request

from dsh_git import files, setup
from dsh_git.errors import DshGitError
from dsh_git.project import Project
from dsh_git.sessions import Catalog
from dsh_git.store import Home


def key_of(root: Path) -> str:
    """Return the name that a repository has in addresses."""
    return files.name_for(str(root))[:10]


def _workspace_root() -> Path:
    """Return the root of the repository that holds DSH's current workspace."""
    cwd = request.args.get("cwd")
    if not cwd:
        raise DshGitError("no-workspace")
    return Project.at(Path(cwd)).repo.root


def choose(app: Flask, first: Project | None) -> None:
    """Give each request its project: the one that `repo` names, or else `first`.

    With no `first`, the page is inside DSH, which names its current workspace by `cwd`.
    """
    visited = [first.repo.root] if first else []

    @app.before_request
    def open_project() -> None:
        if request.endpoint in ("static", "inside.describe_result"):
            return
        g.repository = request.args.get("repo", "")
        if not first and not g.repository:
            root = _workspace_root()
            if root not in visited:
                visited.append(root)
            g.repository = key_of(root)
        roots = (*visited, *setup.installed_roots(Home()))
        g.repositories = {key_of(root): root for root in roots}
        g.repository = g.repository or next(iter(g.repositories))
        chosen = g.repositories.get(g.repository)
        if not chosen or not (chosen / ".git").exists():
            g.repositories.pop(g.repository, None)
            raise DshGitError("repository-gone")
        g.project = Project.at(chosen)
        g.catalog = Catalog(g.project)

    @app.url_defaults
    def stay_in_repository(endpoint: str, values: dict[str, Any]) -> None:
        is_named = not first or "repo" in request.args
        if endpoint == "static" or not is_named:
            return
        is_known = g.get("repository") in g.get("repositories", ())
        if is_known:
            values.setdefault("repo", g.repository)
