"""Loading exports as new DSH sessions."""

import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from dsh_git.actions import batch, catalog
from dsh_git.actions.catalog import Shared
from dsh_git.actions.project import Project
from dsh_git.errors import DshGitError, InvalidDataError, explain
from dsh_git.exports.document import Export
from dsh_git.host import companion, formats, images, importing, sidebar
from dsh_git.refs import remote

AT_ONCE = 20


@dataclass(frozen=True)
class Options:
    dry_run: bool = False
    any_format: bool = False


@dataclass
class Loaded:
    id: str
    source: str
    title: str
    cwd: str
    events: int
    subagents: int
    notices: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class Loads:
    outcomes: list[batch.Outcome[Loaded]]
    remaining: int = 0
    known: int = 0


def load_named(project: Project, queries: Sequence[str], options: Options, cwd: Path | None) -> Loads:
    return Loads(
        batch.each(
            queries, lambda query: load(project, _find_or_fetch(project, query, cwd, options), options)
        )
    )


def load_new(project: Project, options: Options, *, everything: bool) -> Loads:
    listed = catalog.everything(project)
    new = [shared for shared in listed if not shared.summary or catalog.is_new(project, shared.summary)]
    # An export that cannot be read is reported each time, so it must not use up a place.
    unreadable = [shared for shared in new if shared.problem]
    readable = [shared for shared in new if not shared.problem]
    chosen = readable if everything else readable[:AT_ONCE]
    outcomes = batch.each(
        chosen + unreadable, lambda shared: load(project, shared, options), lambda shared: shared.label
    )
    return Loads(outcomes, len(readable) - len(chosen), len(listed) - len(new))


def _find_or_fetch(project: Project, query: str, cwd: Path | None, options: Options) -> Shared:
    try:
        return catalog.find(project, query, cwd=cwd)
    except batch.NoMatchError as error:
        if options.dry_run or cwd is None or not (source := remote.find(project.repo)):
            raise
        try:
            keys = [ref.rpartition("/")[2] for ref in source.refs() if ref.startswith("refs/dsh/sessions/")]
            # A title is only known once its session is here.
            source.fetch([key for key in keys if query in key] or ["*"])
        except DshGitError as failure:
            raise DshGitError(f"{error.message}, and {failure.message}", hint=error.hint) from None
        return catalog.find(project, query, cwd=cwd)


def load(project: Project, shared: Shared, options: Options) -> Loaded:
    export = shared.read()
    source, length = export.id, len(export.family[0].events)
    notices = [
        *_format_notices(project, shared, export, options),
        *_commit_notices(project, export),
        *_model_notices(export),
    ]
    try:
        importing.adopt(export.family, project.repo.root, export.detail("directory"))
    except InvalidDataError as error:
        raise InvalidDataError(f"{shared.label}: {error.message}") from None
    for session in export.family:
        images.omit(
            session, lambda name: name in export.attachments or images.read(project.home, name) is not None
        )
    root = export.family[0]
    title = catalog.display(project, [shared])[0][1]
    if not options.dry_run:
        for name, data in export.attachments.items():
            images.write(project.home, name, data)
        project.store.publish(export.family, {"session": source, "events": length})
        with suppress(OSError):
            companion.mark_seen(project.home, source, length)
        try:
            sidebar.cache_title(project.home, root, title)
            sidebar.announce(project.home, root.id, root.header["cwd"], title)
        except Exception as error:
            notices.append(
                f"{explain(error).message}; reload DSH's page and look among the ungrouped sessions"
            )
    return Loaded(root.id, source, title, root.header["cwd"], length, len(export.family) - 1, notices)


def _format_notices(project: Project, shared: Shared, export: Export, options: Options) -> list[str]:
    needed, spoken = max(session.format for session in export.family), project.store.host_format()
    release = formats.FIRST_RELEASE[needed]
    if spoken is None:
        return [f"it needs DSH {release} or later (log format {needed})"] if needed else []
    if spoken < needed and not options.any_format:
        raise DshGitError(
            f"{shared.label}: your DSH is too old for it. It writes log format {spoken}, "
            f"and this session needs format {needed} (DSH {release} or later)",
            hint="upgrade DSH; if you already have, load it with --force",
        )
    return (
        [f"it is in the older log format {needed}; DSH migrates it when you open it"]
        if spoken > needed
        else []
    )


def _commit_notices(project: Project, export: Export) -> list[str]:
    base = export.detail("baseCommit")
    if not re.fullmatch(r"[0-9a-f]{40,64}", base) or project.repo.is_ancestor(base, "HEAD"):
        return []
    return [f"its base commit {base[:12]} is not in your checkout, so files may differ; try `git pull`"]


def _model_notices(export: Export) -> list[str]:
    provider = importing.foreign_provider(export.family[0])
    return (
        [f"it last used the provider `{provider}`; if your DSH lacks that, choose another model"]
        if provider
        else []
    )
