"""Loading exports as new DSH sessions."""

import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass

from dsh_git import host, outcomes, refs, sessions
from dsh_git.errors import DshGitError, InvalidDataError, explain
from dsh_git.exports import Export
from dsh_git.messages import Reason
from dsh_git.outcomes import Outcome
from dsh_git.project import Project
from dsh_git.sessions import Catalog, Scope, Session

AT_ONCE = 20


@dataclass(frozen=True)
class LoadOptions:
    dry_run: bool = False
    any_format: bool = False


@dataclass(frozen=True)
class Loaded:
    id: str
    source: str
    title: str
    cwd: str
    events: int
    subagents: int
    notices: list[Reason]


def load_new(
    catalog: Catalog, options: LoadOptions, *, everything: bool
) -> tuple[list[Outcome[Loaded]], int]:
    """Load the exports that are new to this machine. Also returns how many more are waiting."""
    new = [
        stored
        for stored in catalog.exports
        if stored.summary and sessions.is_new(catalog.project, stored.summary)
    ]
    chosen = new if everything else new[:AT_ONCE]
    # An export that cannot be read is reported each time, so it must not use up a place.
    unreadable = [stored for stored in catalog.exports if stored.problem]
    done = outcomes.each(
        chosen + unreadable,
        lambda stored: load(Session(stored.id, catalog, stored), options),
        lambda stored: stored.label,
    )
    return done, len(new) - len(chosen)


def resolve_or_fetch(catalog: Catalog, name: str) -> Session:
    try:
        return sessions.resolve(catalog, name, Scope.EXPORTED)
    except sessions.NoMatchError as error:
        if not (remote := refs.find_remote(catalog.project.repo)):
            raise
        try:
            # A title is only known once its session is here.
            remote.fetch([key for key in remote.tips() if name in key] or ["*"])
        except DshGitError as failure:
            raise DshGitError("not-found-nor-fetched", first=error.reason, second=failure.reason).with_hint(
                error.hint
            ) from None
    catalog.forget_exports()
    return sessions.resolve(catalog, name, Scope.EXPORTED)


def load(session: Session, options: LoadOptions) -> Loaded:
    project, stored, home = session.project, session.export, session.project.home
    assert stored is not None
    export = stored.read()
    origin = host.Origin(export.id, len(export.conversation.events))
    try:
        notices = list(_notices(project, export, options))
        host.instructions.withhold(export.logs, export.detail("directory"), project.repo.tracked_paths())
        host.importing.adopt(export.logs, project.repo.root, export.detail("directory"))
    except (InvalidDataError, _HostTooOldError) as error:
        raise error.within(stored.label) from None
    for log in export.logs:
        host.images.omit(
            log, lambda name: name in export.attachments or host.images.read(home.dsh_home, name) is not None
        )
    title, cwd = session.catalog.caption(stored).title, export.conversation.header["cwd"]
    if not options.dry_run:
        for name, data in export.attachments.items():
            host.images.write(home.dsh_home, name, data)
        project.host_logs.publish(export.logs, origin)
        with suppress(OSError):
            home.mark_seen(origin.session, origin.events)
        try:
            home.sidebar.cache_title(export.conversation, title)
            home.sidebar.announce(export.id, cwd, title)
        except Exception as error:
            notices.append(Reason("not-in-sidebar", why=explain(error).reason))
    return Loaded(export.id, origin.session, title, cwd, origin.events, len(export.subagents), notices)


class _HostTooOldError(DshGitError):
    pass


def _notices(project: Project, export: Export, options: LoadOptions) -> Iterator[Reason]:
    needed, spoken = max(log.format for log in export.logs), project.host_logs.host_format()
    release = host.formats.FIRST_RELEASE[needed]
    if spoken is None and needed:
        yield Reason("needs-host-release", release=release, format=needed)
    elif spoken is not None and spoken < needed and not options.any_format:
        raise _HostTooOldError("host-too-old", spoken=spoken, format=needed, release=release)
    elif spoken is not None and spoken > needed:
        yield Reason("host-will-migrate", format=needed)
    base = export.detail("baseCommit")
    if re.fullmatch(r"[0-9a-f]{40,64}", base) and not project.repo.is_ancestor(base, "HEAD"):
        yield Reason("base-commit-missing", commit=base[:12])
    if provider := host.importing.foreign_provider(export.conversation):
        yield Reason("foreign-provider", provider=provider)
