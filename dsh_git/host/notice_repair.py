"""Mending logs in which our notice has a source that keeps a later DSH from migrating them."""

from contextlib import suppress

from dsh_git import files
from dsh_git.errors import DshGitError
from dsh_git.eventlog import Log
from dsh_git.host import formats, logs
from dsh_git.host.store import LogStore, StoredLog, log_format
from dsh_git.jsontext import Object, dig, objects

_MARK = b'"plugin:dsh-git"'


def mend(log: Log) -> None:
    def respell(event: Object) -> None:
        for message in objects([event["data"], *objects(dig(event, "data", "inserted"))]):
            if message.get("source") == formats.own_source(4):
                message["source"] = formats.own_source(log.format)

    if log.format < 4:
        log.events.edit(_MARK, respell)


def mend_store(store: LogStore) -> list[StoredLog]:
    """Returns those that had to be left, since a host may have them open."""
    left = []
    for stored in (
        log for family in store.by_session().values() for log in family if log_format(log.path) < 4
    ):
        with suppress(DshGitError, OSError):
            if not any(_MARK in line for line in logs.lines(stored.path)):
                continue
            if stored.is_locked() or stored.may_be_loaded_without_lock():
                left.append(stored)
                continue
            mend(log := logs.read(stored.path))
            with files.staging(
                stored.path, logs.encode(log, compressed=stored.path.suffix == ".zstd"), 0o600
            ):
                if stored.path.stat().st_size != stored.size:
                    raise DshGitError("changed-while-redacting", file=stored.path)
    return left
