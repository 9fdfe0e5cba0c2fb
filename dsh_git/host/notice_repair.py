"""Mending logs in which our notice has a source that keeps a later DSH from migrating them."""

from itertools import chain

from dsh_git import files
from dsh_git.errors import DshGitError
from dsh_git.eventlog import Log
from dsh_git.host import formats, logs
from dsh_git.host.store import LogStore, StoredLog, log_format
from dsh_git.jsontext import Object, dig, objects

_MARK = b'"plugin:dsh-git"'


def mend(log: Log) -> None:
    """Respell the source of our notices as the log's own format spells it."""

    def respell(event: Object) -> None:
        for message in objects([event["data"], *objects(dig(event, "data", "inserted"))]):
            if message.get("source") == formats.own_source(4):
                message["source"] = formats.own_source(log.format)

    if log.format < 4:
        log.events.edit(_MARK, respell)


def mend_store(store: LogStore) -> list[StoredLog]:
    """Mend every log that needs it.

    Returns those that had to be left, since a host may have them open or they could not be rewritten.
    """
    left = []
    for stored in chain.from_iterable(store.by_session().values()):
        if not _needs_mending(stored):
            continue
        try:
            if stored.is_locked() or stored.may_be_loaded_without_lock():
                left.append(stored)
            else:
                _mend_file(stored)
        except (DshGitError, OSError):
            left.append(stored)
    return left


def _needs_mending(stored: StoredLog) -> bool:
    if log_format(stored.path) >= 4:
        return False
    try:
        return any(_MARK in line for line in logs.lines(stored.path))
    except (DshGitError, OSError):
        return False  # No host can open it either, with our notice or without.


def _mend_file(stored: StoredLog) -> None:
    log = logs.read(stored.path)
    mend(log)
    chunks = logs.encode(log, compressed=stored.path.suffix == ".zstd")
    with files.staging(stored.path, chunks, 0o600):
        if stored.path.stat().st_size != stored.size:
            raise DshGitError("changed-while-redacting", file=stored.path)
