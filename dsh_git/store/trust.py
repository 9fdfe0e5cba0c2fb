"""What may be believed.

An agent can write `.git` and the policy file, and can read DSH's home, but a sandboxed one cannot write
there. So a signature would prove nothing. Instead, a voucher in DSH's home holds the digest of what
one of our own commands wrote.
"""

import errno
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import asdict, dataclass, replace
from enum import Enum, auto
from pathlib import Path

from dsh_git import files, recordfile
from dsh_git.config import TrackingSettings
from dsh_git.errors import DshGitError
from dsh_git.recordfile import RecordFile, Stored
from dsh_git.store.records import SettingsRecord, Voucher


class Trust(Enum):
    VOUCHED = auto()  # We wrote it. Only this may be acted on unasked.
    UNKNOWN = auto()  # Nothing tells who wrote it. A person may still act on it by name.
    ALTERED = auto()  # We wrote something else there.


@contextmanager
def unless_sandboxed() -> Iterator[None]:
    """Let a write to DSH's home fail quietly if it is refused.

    An agent may run our commands itself. They work, and what they write stays unvouched.
    """
    try:
        yield
    except OSError as error:
        if error.errno not in (errno.EACCES, errno.EPERM, errno.EROFS):
            raise


@dataclass(frozen=True)
class Vouchers:
    """One repository's vouchers. Each has a subject, such as a record's path."""

    dsh_home: Path
    folder: Path

    def _file(self, subject: str) -> RecordFile[Voucher]:
        return RecordFile(self.folder / f"{files.name_for(subject)}.json", Voucher)

    def digests(self, subject: str) -> list[str]:
        with suppress(DshGitError):  # A damaged voucher counts as none, so nothing is done unasked.
            if voucher := self._file(subject).read():
                return voucher.digests
        return []

    def issue(self, subject: str, *digests: str) -> None:
        if self.dsh_home.is_dir():  # Without DSH there is no worker to convince.
            with unless_sandboxed():
                self._file(subject).write(Voucher([*digests]))

    def revoke(self, subject: str) -> None:
        with unless_sandboxed():
            self._file(subject).remove()

    def check(self, subject: str, digest: str) -> Trust:
        if not (digests := self.digests(subject)):
            return Trust.UNKNOWN
        return Trust.VOUCHED if digest in digests else Trust.ALTERED


@dataclass(frozen=True)
class VouchedFile(RecordFile[Stored]):
    """A record in the private store that the worker acts on by itself."""

    vouchers: Vouchers

    def trust(self, record: Stored) -> Trust:
        trust = self.vouchers.check(str(self.path), recordfile.digest(record))
        if trust is Trust.ALTERED:
            # An earlier release wrote other fields, and vouched for those. If this fails, it stays altered.
            with suppress(DshGitError, ValueError):
                fields = self.read_fields()
                if recordfile.decode(fields, self.record_type) == record:
                    return self.vouchers.check(str(self.path), recordfile.digest(fields))
        return trust

    def write(self, record: Stored) -> None:
        # Both versions are good while the file is replaced, so that a crash loses no trust. Afterwards
        # only the new one is, so that a copy of the old one cannot be put back.
        subject = str(self.path)
        digest = recordfile.digest(record)
        self.vouchers.issue(subject, *self.vouchers.digests(subject), digest)
        files.remove_leftovers(self.path)
        super().write(record)
        self.vouchers.issue(subject, digest)

    def remove(self) -> None:
        super().remove()
        self.vouchers.revoke(str(self.path))


def accept_settings(
    last: SettingsRecord, requested: TrackingSettings | None, *, by_session: bool
) -> SettingsRecord:
    """Return the settings after a change to the policy file.

    A setting comes into force when a person changes it. One that a session changed never does.
    """
    if requested is None:  # Whoever mends the file may not notice what else a session put there.
        return SettingsRecord(last.in_force, last.requested, broken_by_session=by_session)
    earlier = asdict(last.requested)
    changed = {key: value for key, value in asdict(requested).items() if value != earlier[key]}
    in_force = last.in_force if by_session else replace(last.in_force, **changed)
    return SettingsRecord(in_force=in_force, requested=requested)
