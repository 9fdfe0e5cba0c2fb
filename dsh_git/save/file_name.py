"""The name of a session's export file. It comes from a title, so it can leak too."""

from dsh_git.eventlog import Log
from dsh_git.exports import file_names
from dsh_git.jsontext import dig
from dsh_git.save import keys
from dsh_git.save.export_draft import Draft
from dsh_git.save.hidden import Hidden
from dsh_git.save.last_save import LastSave
from dsh_git.save.taken_out_text import Matcher
from dsh_git.sessions import Session


def choose(session: Session, last: LastSave, draft: Draft, hidden: Hidden) -> str:
    """Keep the session's file, unless that file's name says too much."""
    project = session.project
    export = draft.export
    listed = session.catalog.export_files
    in_ref = last.tip.export.path if last.tip and last.tip.export else ""
    taken = {file.name.lower() for file in listed if file.id not in (session.id, export.id)}
    damaged = {file.name for file in listed if file.problem and file.path and not file.path.is_symlink()}
    present = session.export_file.name if session.export_file else in_ref
    names = [keys.file_name(project, export)]
    may_keep_name = not project.policy.seal and file_names.is_plain(present)
    if may_keep_name and not says_too_much(present, last, draft, hidden):
        names.insert(0, present)
    for name in names:
        # A merge conflict leaves the session's own file unreadable. Saving again repairs it.
        if name.lower() not in taken or (name == in_ref and name in damaged):
            return name
    return keys.file_name(project, export, taken)


def says_too_much(name: str, last: LastSave, draft: Draft, hidden: Hidden) -> bool:
    """Tell whether a file name has a secret, a word that the titles have lost, or a removed text."""
    export = draft.export
    earlier = [*draft.sources[:1], *(version.export.conversation for version in last.versions)]
    lost_words = set().union(*map(_words_of_titles, earlier)) - _words_of_titles(export.conversation)
    if file_names.leaks(name, export.title, [*draft.scrubbed.values, *hidden.secrets]):
        return True
    if file_names.has_any(name, lost_words) and name != file_names.file_name(export.title, export.id):
        return True
    return bool(Matcher(hidden.taken_out).found_in(file_names.own_words(name)))


def _words_of_titles(log: Log) -> set[str]:
    titles = (str(dig(event, "data", "title")) for event in log.events.select("session/title"))
    return {word for title in titles for word in file_names.slug(title).split("-") if word}
