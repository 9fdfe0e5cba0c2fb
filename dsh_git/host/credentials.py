"""The keys that the host itself holds."""

from collections.abc import Iterator
from pathlib import Path

from dsh_git.errors import DshGitError
from dsh_git.jsontext import Json


def variables(home: Path) -> Iterator[tuple[str, str]]:
    """Yield each text in the host's credentials file, with a name that tells whether it is a secret."""
    path = home / ".credentials.yaml"
    if not path.is_file():
        return
    from ruamel.yaml import YAML
    from ruamel.yaml.error import YAMLError

    try:
        document = YAML(typ="base").load(path.read_bytes())
    except YAMLError:
        raise DshGitError("invalid-credentials", path=path) from None
    yield from _leaves(document, "", is_credential=False)


def _leaves(value: Json, name: str, *, is_credential: bool) -> Iterator[tuple[str, str]]:
    if isinstance(value, dict):
        for key, item in value.items():
            # Every entry under `refs` is a credential, whatever its name.
            holds_credential = name == "refs" or key == "key"
            yield from _leaves(item, str(key), is_credential=holds_credential)
    elif isinstance(value, str):
        yield (f"{name}_SECRET" if is_credential else name), value
