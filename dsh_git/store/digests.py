"""The digests that vouchers hold for what is more than one record: journals, and a folder of the trash."""

import hashlib
import os
from pathlib import Path

from dsh_git import files, platforms, recordfile
from dsh_git.store.journal_file import JournalFile
from dsh_git.store.records import RollbackLine


def of_journals(journals: list[JournalFile]) -> str:
    """Return the digest of a session's journals. A rollback's lines do not count: it adds them itself."""
    lines = (line for journal in journals for _, line in journal.lines())
    return recordfile.digest([line for line in lines if not isinstance(line, RollbackLine)])


def of_folder(folder: Path) -> str:
    """Return the digest of every path below a folder, with its bytes or the target of its link."""
    digest = hashlib.sha256()
    for path in sorted(folder.rglob("*")):
        is_link = platforms.is_link(path)
        target = os.readlink(path) if is_link else ""
        digest.update(os.fsencode(f"\0{path}\0{target}\0"))
        if not is_link and path.is_file():
            for chunk in files.read_chunks(path):
                digest.update(chunk)
    return digest.hexdigest()
