"""Loading exports as new DSH sessions."""

import re
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from dsh_git import host, plans, privacy, redaction, refs, save, sessions
from dsh_git.errors import DshGitError, InvalidDataError, explain
from dsh_git.eventlog import Log
from dsh_git.exports import Export
from dsh_git.messages import Reason, quote
from dsh_git.plans import Plan
from dsh_git.project import Project
from dsh_git.sessions import Catalog, Scope, Session

AT_ONCE = 20


@dataclass(frozen=True)
class LoadOptions:
    log_format: int | None = None
    to_turn: int | None = None
    keeps_format: bool = False


@dataclass(frozen=True)
class Loaded:
    """A new session, and the id of the `source` that it was made from."""

    id: str
    source: str
    title: str
    cwd: str
    events: int
    subagents: int
    notices: list[Reason]


def plan_new(catalog: Catalog, options: LoadOptions, *, everything: bool) -> tuple[list["LoadPlan"], int]:
    """Plan to load the exports that are new to this machine. Also returns how many more are waiting."""
    new = [stored for stored in catalog.exports if stored.summary and sessions.is_new(catalog, stored)]
    chosen = new if everything else new[:AT_ONCE]
    # An export that cannot be read is reported each time, so it must not use up a place.
    unreadable = [stored for stored in catalog.exports if stored.problem]
    planned = [LoadPlan(Session(stored.id, catalog, stored), options) for stored in chosen + unreadable]
    return planned, len(new) - len(chosen)


def resolve_or_fetch(catalog: Catalog, name: str) -> Session:
    """Find the exported session that a name means, here or else on the remote."""
    try:
        return sessions.resolve(catalog, name, Scope.EXPORTED)
    except sessions.NoMatchError as error:
        if not (remote := refs.find_remote(catalog.project.repo)):
            raise
        try:
            # A title is only known once its session is here.
            remote.fetch([key for key in remote.tips() if name in key] or ["*"])
        except DshGitError as failure:
            both = DshGitError("not-found-nor-fetched", first=error.reason, second=failure.reason)
            raise both.with_hint(error.hint) from None
    catalog.forget_exports()
    return sessions.resolve(catalog, name, Scope.EXPORTED)


@dataclass(frozen=True)
class _Copy:
    """A new session that is not in the host's store yet."""

    loaded: Loaded
    logs: list[Log]
    origin: host.Origin
    attachments: dict[str, bytes]

    def publish(self, project: Project) -> Loaded:
        for name, data in self.attachments.items():
            host.images.write(project.home.dsh_home, name, data)
        self.loaded.notices.extend(publish(project, self.logs, self.origin, self.loaded.title))
        return self.loaded


class LoadPlan(Plan[Loaded]):
    """Making a new session from an export."""

    def __init__(self, session: Session, options: LoadOptions) -> None:
        assert session.export is not None
        self._stored = session.export
        self.label = session.export.label
        self._session = session
        self._options = options

    def _copy(self, export: Export) -> _Copy:
        session = self._session
        title = session.catalog.caption(self._stored).title
        try:
            directory = export.detail("directory")
            copy = _copy_of(
                session.project,
                export.logs,
                self._options,
                title=title,
                directory=directory,
                attachments=export.attachments,
            )
            save.note_protection(copy.origin, self._stored, export)
        except InvalidDataError as error:
            raise error.within(self.label) from None
        copy.loaded.notices.extend(_warnings(session, export.detail("baseCommit")))
        return copy

    def _foresee(self) -> Loaded:
        return self._copy(self._stored.read()).loaded

    @property
    def fingerprint(self) -> str:
        """Return a text that changes with the export, and once that has been loaded in another way."""
        session = self._session
        return plans.digest(session.version, sorted(session.catalog.loaded_ids.get(session.id, ())))

    def run(self, shown: str | None = None) -> Loaded:
        self._require_as_shown(shown, self._session.id)
        project = self._session.project
        export = self._stored.read()
        saved_events = len(export.conversation.events)
        loaded = self._copy(export).publish(project)
        with suppress(OSError):  # At worst, the export looks new again.
            if not self._options.to_turn:  # The rest is still new.
                project.home.mark_seen(loaded.source, saved_events)
            tip = self._session.ref.to_read(project.repo)
            if tip and tip.retraction and self._is_export_of(tip):
                project.home.mark(loaded.id, known_retraction=tip.retraction)
        return loaded

    def _is_export_of(self, tip: refs.Save) -> bool:
        return bool(tip.export and tip.export.blob == self._stored.blob_id(self._session.project.repo))


class LoadLogPlan(Plan[Loaded]):
    """Making a new session from one of DSH's own log files. Nothing goes into the repository."""

    def __init__(self, project: Project, path: Path, options: LoadOptions) -> None:
        self._project = project
        self._path = path
        self._options = options

    def _copy(self) -> _Copy:
        conversation = host.logs.read(self._path)
        subagents = map(host.logs.read, host.store.subagents_beside(self._path, conversation.id))
        outline = host.logs.outline(self._path)
        title = redaction.mask([outline.title, outline.evidence], self._project.rules_for_names)[0]
        try:
            logs = [conversation, *subagents]
            copy = _copy_of(
                self._project, logs, self._options, title=title, directory="", attachments={}, is_raw=True
            )
        except InvalidDataError as error:
            raise error.within(self._path) from None
        if host.logs.is_cut_short(self._path):
            copy.loaded.notices.append(Reason("log-cut-short", turns=copy.origin.turns))
        if earlier := host.store.origin_beside(self._path):
            copy.origin.rules = earlier.rules
            copy.origin.recipients = earlier.recipients
        return copy

    def _foresee(self) -> Loaded:
        return self._copy().loaded

    @property
    def fingerprint(self) -> str:
        status = self._path.stat()
        return plans.digest(status.st_size, status.st_mtime_ns)

    def run(self, shown: str | None = None) -> Loaded:
        self._require_as_shown(shown)
        return self._copy().publish(self._project)


def _copy_of(
    project: Project,
    logs: list[Log],
    options: LoadOptions,
    *,
    title: str,
    directory: str,
    attachments: dict[str, bytes],
    is_raw: bool = False,
) -> _Copy:
    """Make someone's logs fit for this checkout and this host. `directory` is where they ran."""
    source = logs[0].id
    if options.to_turn:
        logs = host.turn_cuts.up_to_turn(logs, options.to_turn)
    privacy.messages.withhold(logs, directory, project.repo.tracked_paths())

    def has_image(name: str) -> bool:
        return name in attachments or bool(host.images.read(project.home.dsh_home, name))

    for log in logs:
        privacy.messages.drop_system_prompts(log)
        privacy.messages.drop_command_output(log)
        host.images.omit_uploads(log)
        host.images.omit(log, has_image)
        host.event_types.drop_ignorable(log)
    unknown = sorted({kind for log in logs for kind in host.event_types.unknown_in(log)})
    must_rebuild = bool(unknown) or any(map(host.imported_logs.is_tied_to_its_model, logs))
    chosen = logs[0].format if options.keeps_format else options.log_format
    logs, notices = in_hosts_format(project, logs, chosen, must_rebuild=must_rebuild)
    if unknown:
        kinds = redaction.mask(", ".join(unknown)[:200], project.rules_for_names)
        notices.append(Reason("unknown-events-left-out", kinds=kinds))
    for log in logs:
        host.open_turns.end_last_turn(log)
    origin = host.Origin(source, len(logs[0].events), turns=logs[0].events.types.count("turn/start"))
    host.imported_logs.adopt(logs, project.repo.root, directory, is_raw=is_raw)
    loaded = Loaded(
        id=logs[0].id,
        source=source,
        title=title,
        cwd=logs[0].header["cwd"],
        events=origin.events,
        subagents=len(logs) - 1,
        notices=notices,
    )
    return _Copy(loaded, logs, origin, attachments)


def _warnings(session: Session, base: str) -> list[Reason]:
    """Return what to know before going on with an export that was saved at the commit `base`."""
    notices = []
    if re.fullmatch(r"[0-9a-f]{40,64}", base) and not session.project.repo.is_ancestor(base, "HEAD"):
        notices.append(Reason("base-commit-missing", commit=base[:12]))
    if session.is_retracted:
        notices.append(Reason("export-retracted"))
    if session.catalog.session(session.link.continues).link.has_split:
        notices.append(Reason("thread-has-split", session=session.link.continues))
    return notices


def in_hosts_format(
    project: Project, logs: list[Log], chosen: int | None = None, *, must_rebuild: bool = False
) -> tuple[list[Log], list[Reason]]:
    """Return the logs in a format that the host reads, and what to say of that.

    Logs in the host's own format keep their events. Any others are rebuilt, up or down.
    """
    notices = []
    wanted = project.host_logs.host_format() if chosen is None else chosen
    if wanted is None:
        can_be_written = logs[0].format in host.rebuilt_logs.WRITTEN_FORMATS
        wanted = logs[0].format if can_be_written else host.formats.FORMATS[-1]
        notices.append(Reason("format-assumed", format=wanted, release=host.formats.FIRST_RELEASE[wanted]))
    if all(log.format == wanted for log in logs) and not must_rebuild:
        for log in logs:
            host.notice_repair.mend(log)
        return logs, notices
    written = max(version for version in host.rebuilt_logs.WRITTEN_FORMATS if version <= wanted)
    rebuilt, lost = host.rebuilt_logs.rebuild(logs, written)
    if written < wanted:
        notices.append(Reason("host-will-migrate", format=written))
    notices += [Reason("not-carried-over", what=quote(what), count=count) for what, count in lost.items()]
    return rebuilt, notices


def publish(project: Project, logs: list[Log], origin: host.Origin, title: str) -> list[Reason]:
    """Put a new session in the host's store and in its sidebar."""
    project.host_logs.publish(logs, origin)
    try:
        project.home.sidebar.cache_title(logs[0], title)
        project.home.sidebar.announce(logs[0].id, logs[0].header["cwd"], title)
    except Exception as error:
        return [Reason("not-in-sidebar", why=explain(error).reason)]
    return []
