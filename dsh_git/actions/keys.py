"""This person's key pair, and whom exports are sealed for."""

import io
from collections.abc import Container, Iterable
from dataclasses import dataclass

from dsh_git import config, files
from dsh_git.actions.project import Project
from dsh_git.config import POLICY_FILE, Recipient
from dsh_git.errors import DshGitError
from dsh_git.exports import naming
from dsh_git.exports.document import Export
from dsh_git.git import writing


@dataclass(frozen=True)
class KeyResult:
    path: str
    public_key: str
    created: bool
    listed: bool
    sealing: bool


def make_key(project: Project, *, dry_run: bool) -> KeyResult:
    from dsh_git.exports import sealing

    path = sealing.key_path()
    if any(path.resolve().is_relative_to(root) for root in project.worktrees):
        raise DshGitError(
            f"{path} would be inside the repository", hint="set XDG_CONFIG_HOME to a folder outside it"
        )
    listed = {recipient.key for recipient in project.policy.recipients}
    existing = sealing.read_key()
    key = existing or (None if dry_run else sealing.create_key())
    public = sealing.public_half(key) if key else ""
    if public not in listed and not dry_run:
        _list(project, Recipient(writing.identity(project.repo).name, public))
    return KeyResult(str(path), public, existing is None, public not in listed, project.policy.seal)


def _list(project: Project, recipient: Recipient) -> None:
    from ruamel.yaml import YAML

    path = project.repo.root / POLICY_FILE
    if path.is_symlink():
        raise DshGitError(f"{path} is a symlink", hint="replace it with a file")
    original = path.read_bytes() if path.exists() else b""
    yaml, stream = YAML(), io.BytesIO()
    yaml.preserve_quotes, yaml.width = True, 4096
    yaml.indent(mapping=2, sequence=4, offset=2)
    if (document := yaml.load(original)) is None:
        document = {}
        stream.write(original.rstrip() + b"\n" if original.lstrip().startswith(b"#") else b"")
    if not isinstance(document.get("recipients"), list):
        document["recipients"] = [vars(one) for one in project.policy.recipients]
    document["recipients"].append(vars(recipient))
    yaml.dump(document, stream)
    if config.parse_policy(stream.getvalue()).allow != project.policy.allow:
        raise DshGitError(
            f"{POLICY_FILE} cannot be edited safely", hint=f"add {vars(recipient)} to its recipients"
        )
    files.write(path, [stream.getvalue()], 0o666)


def unconfirmed(project: Project) -> list[str]:
    """The recipients, described for a person to confirm, if they differ from those last confirmed.

    Anyone who can change the policy can add a key, and would then read every later save.
    """
    recipients = project.policy.recipients
    if not project.policy.seal:
        return []
    if not recipients:
        raise DshGitError(f"{POLICY_FILE} has `seal: true` and no recipients", hint="run `git dsh key`")
    from dsh_git.exports import sealing

    record = files.read_record(project.repo.private_dir / "recipients.json")
    own = sealing.read_key()
    confirmed = set(record["keys"]) if record else {sealing.public_half(own)} if own else set()
    if {recipient.key for recipient in recipients} == confirmed:
        return []
    lines = [f"{one.name}  {one.key}{'' if one.key in confirmed else '  (new)'}" for one in recipients]
    gone = confirmed - {recipient.key for recipient in recipients}
    return lines + [f"no longer: {key}" for key in sorted(gone)]


def confirm(project: Project) -> None:
    keys = [recipient.key for recipient in project.policy.recipients]
    files.write_record(project.repo.private_dir / "recipients.json", {"keys": keys})


def require_confirmed(project: Project) -> None:
    if lines := unconfirmed(project):
        raise DshGitError(
            "the recipients have changed, and nobody has confirmed them:"
            + "".join(f"\n  {line}" for line in lines),
            hint="run `git dsh save` in a terminal, or with --yes",
        )


def file_name(project: Project, export: Export, taken: Container[str] = ()) -> str:
    return naming.file_name("sealed" if project.policy.seal else export.title, export.id, taken)


def as_stored(project: Project, export: Export, journal: bytes | None = None) -> Iterable[bytes]:
    """The export, or its journal if one is given, sealed if the policy says so."""
    chunks = export.chunks() if journal is None else [journal]
    if not project.policy.seal:
        return chunks
    from dsh_git.exports import sealing

    require_confirmed(project)
    label = {"content": "export" if journal is None else "journal", "id": export.id}
    sizes = {"savedAt": export.head.get("savedAt") or 0, "eventCount": len(export.family[0].events)}
    return sealing.seal(chunks, {**label, **sizes}, project.policy.recipients).chunks()
