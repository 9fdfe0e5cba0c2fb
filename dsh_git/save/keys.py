"""This person's key pair, and whom exports are sealed for."""

import io
from collections.abc import Container, Iterable
from dataclasses import dataclass, replace

from dsh_git import config, files, git, plans, store
from dsh_git.config import POLICY_FILE, Recipient
from dsh_git.errors import DshGitError
from dsh_git.exports import Export, file_names, sealing
from dsh_git.messages import Reason
from dsh_git.plans import Plan
from dsh_git.project import Project
from dsh_git.store import Trust, records


@dataclass(frozen=True)
class KeyResult:
    """This person's key, and whether the command `created` it and `listed` it in the policy."""

    path: str
    public_key: str
    created: bool
    listed: bool
    sealing: bool


class KeyPlan(Plan[KeyResult]):
    """Making this person's key pair if they have none, and listing its public half in the policy."""

    def __init__(self, project: Project) -> None:
        self._project = project

    def _foresee(self) -> KeyResult:
        path = store.key_path()
        if any(path.resolve().is_relative_to(root) for root in self._project.worktrees):
            raise DshGitError("key-inside-repository", path=path)
        policy = self._project.policy
        key = store.read_key()
        public = sealing.public_half(key) if key else ""
        is_listed = any(recipient.key == public for recipient in policy.recipients)
        return KeyResult(str(path), public, created=key is None, listed=not is_listed, sealing=policy.seal)

    @property
    def is_idle(self) -> bool:
        return not self.preview.listed

    def run(self, shown: str | None = None) -> KeyResult:
        self._require_as_shown(shown)
        result = self.preview
        if result.created:
            key = sealing.new_private_key()
            store.write_key(key)
            result = replace(result, public_key=sealing.public_half(key))
        if result.listed:
            name = git.identity(self._project.repo).name
            _add_to_policy(self._project, Recipient(name, result.public_key))
        return result


def _add_to_policy(project: Project, recipient: Recipient) -> None:
    """Add a recipient to the policy file, and keep its comments and quotes."""
    from ruamel.yaml import YAML

    path = project.repo.root / POLICY_FILE
    if path.is_symlink():
        raise DshGitError("policy-is-symlink", path=path)
    original = path.read_bytes() if path.exists() else b""
    stream = io.BytesIO()
    yaml = YAML()
    yaml.preserve_quotes = True
    yaml.width = 4096
    yaml.indent(mapping=2, sequence=4, offset=2)
    if (document := yaml.load(original)) is None:
        document = {}
        if original.lstrip().startswith(b"#"):  # The parser drops a file that has only comments.
            stream.write(original.rstrip() + b"\n")
    if not isinstance(document.get("recipients"), list):
        document["recipients"] = [*map(vars, project.policy.recipients)]
    document["recipients"].append(vars(recipient))
    yaml.dump(document, stream)
    if config.parse_policy(stream.getvalue()).allow != project.policy.allow:
        raise DshGitError("policy-not-editable", recipient=vars(recipient))
    files.write(path, [stream.getvalue()], 0o666)


def recipient_keys(project: Project) -> list[str]:
    """Return the keys that a save is sealed for: none, unless the policy seals."""
    return [recipient.key for recipient in project.policy.recipients] if project.policy.seal else []


def _confirmed_keys(project: Project, *, by_model: bool) -> set[str]:
    """Return the keys that this person has agreed to. Until they confirm a list, that is their own alone."""
    if record := project.store.recipients.read():
        trust = project.store.recipients.trust(record)
        if trust is Trust.VOUCHED or (trust is Trust.UNKNOWN and not by_model):
            return set(record.keys)
    own = store.read_key()
    return {sealing.public_half(own)} if own else set()


def unconfirmed(project: Project, *, by_model: bool = False) -> list[Reason]:
    """Return the recipients, for a person to confirm, if they differ from those last confirmed.

    Anyone who can change the policy can add a key, and would then read every later save.
    """
    if not project.policy.seal:
        return []
    listed = set(recipient_keys(project))
    if not listed:
        raise DshGitError("no-recipients")
    confirmed = _confirmed_keys(project, by_model=by_model)
    if listed == confirmed:
        return []
    present = [
        Reason(
            "recipient" if recipient.key in confirmed else "new-recipient",
            name=recipient.name,
            key=recipient.key,
        )
        for recipient in project.policy.recipients
    ]
    return present + [Reason("former-recipient", key=key) for key in sorted(confirmed - listed)]


class RecipientsPlan(Plan[list[Reason]]):
    """Agreeing to seal for the policy's recipients."""

    def __init__(self, project: Project) -> None:
        self._project = project

    def _foresee(self) -> list[Reason]:
        return unconfirmed(self._project)

    @property
    def fingerprint(self) -> str:
        return plans.digest(self._project.policy.recipients)

    @property
    def is_idle(self) -> bool:
        return not self.preview

    def run(self, shown: str | None = None) -> list[Reason]:
        listed = self.preview
        if shown not in (None, self.fingerprint):
            raise DshGitError("recipients-unconfirmed", recipients=listed)
        self._project.store.recipients.write(records.Recipients(recipient_keys(self._project)))
        return listed


def require_confirmed(project: Project, *, by_model: bool = False) -> None:
    if recipients := unconfirmed(project, by_model=by_model):
        raise DshGitError("recipients-unconfirmed", recipients=recipients)


def file_name(project: Project, export: Export, taken: Container[str] = ()) -> str:
    """Return a new name for an export's file. That of a sealed one tells nothing of its title."""
    return file_names.file_name("sealed" if project.policy.seal else export.title, export.id, taken)


def as_stored(project: Project, export: Export, journal: bytes | None = None) -> Iterable[bytes]:
    """Return the export, or its journal if one is given, sealed if the policy says so."""
    chunks = export.chunks() if journal is None else [journal]
    if not project.policy.seal:
        return chunks
    require_confirmed(project)
    label = {
        "content": "export" if journal is None else "journal",
        "id": export.id,
        "savedAt": export.head.get("savedAt") or 0,
        "eventCount": len(export.conversation.events),
    }
    return sealing.seal(chunks, label, project.policy.recipients).chunks()
