import pytest
from ruamel.yaml import YAML

from dsh_git.errors import DshGitError
from dsh_git.host import patch_file


@pytest.mark.parametrize(
    "text",
    [
        "[]\n",
        "# mine\n[]\n",
        '# mine\n- id: tools   # why\n  disabled: !!js   "1 > 2"\n\n# end\n',
        "  - insert:\n      - {id: other,   name: ./other.mjs}\n",
        "\ufeff- id: tools\r\n  disabled: true\r\n",
    ],
)
def test_mounting_twice_and_unmounting_gives_the_users_bytes_back(tmp_path, text):
    (path := patch_file.path_in(tmp_path)).write_bytes(text.encode())

    patch_file.mount(tmp_path)
    patch_file.mount(tmp_path)
    rows = YAML().load(path)
    patch_file.unmount(tmp_path)

    assert [row["insert"][0]["id"] for row in rows if "insert" in row].count("dsh-git") == 1
    assert path.read_bytes() == text.encode()


@pytest.mark.parametrize("text", ["", "# only a comment", "[{id: tools}]", "- id: tools", "---\n"])
def test_the_file_is_a_list_after_every_edit(tmp_path, text):
    (path := patch_file.path_in(tmp_path)).write_text(text, encoding="utf-8")

    patch_file.mount(tmp_path)
    assert patch_file.is_mounted(tmp_path)
    patch_file.unmount(tmp_path)

    assert YAML().load(path) == ([{"id": "tools"}] if "tools" in text else [])


def test_a_file_that_is_not_a_list_is_left_alone(tmp_path):
    patch_file.path_in(tmp_path).write_text("key: value\n", encoding="utf-8")

    with pytest.raises(DshGitError, match="not a YAML list"):
        patch_file.mount(tmp_path)
