import json

import pytest

from dsh_git import exports, gate
from dsh_git.redaction import Rules
from tests.support.logs import Log
from tests.support.secrets import password, recoverable, token

EXPORT = ".dsh-sessions/a.json"
CLEAN = Log().user("Hello").text()
LEAKY = Log().user(f"use {token()}").text()


def test_a_finding_gives_place_kind_and_fix_and_never_the_value(repo):
    repo.write({EXPORT: json.dumps(json.loads(LEAKY), indent=1), ".dsh-sessions/b,%\n::x.json": LEAKY})

    outputs = {
        style: repo.dsh("check", "--format", style, status=1) for style in ("text", "json", "sarif", "github")
    }

    line = outputs["json"].json["problems"][0]["line"]
    assert '"user/message"' in repo.read(EXPORT).split("\n")[line]
    assert f"{EXPORT}:{line}: secret found: github-pat (event 2)" in outputs["text"].out
    assert f"git dsh redact {EXPORT}" in outputs["text"].out
    assert (
        outputs["sarif"].json["runs"][0]["results"][0]["locations"][0]["physicalLocation"]["region"][
            "startLine"
        ]
        == line
    )
    assert "::error file=.dsh-sessions/b%2C%25%0A%3A%3Ax.json,line=1," in outputs["github"].out
    assert len(outputs["github"].out.splitlines()) == 3
    assert not any(recoverable(token(), result.text) for result in outputs.values())


def test_check_and_redact_need_no_repository_and_redacting_twice_changes_nothing(repo):
    repo.write({"../author-home/a.json": LEAKY})
    outside = {"cwd": "../author-home"}

    repo.dsh("check", "a.json", status=1, **outside)
    repo.dsh("redact", "-n", "a.json", **outside)
    assert repo.read("../author-home/a.json") == LEAKY
    repo.dsh("redact", "a.json", **outside)
    once = repo.read("../author-home/a.json")
    repo.dsh("redact", "a.json", "--fail-on-change", **outside)

    assert repo.read("../author-home/a.json") == once and not recoverable(token(), once)
    repo.dsh("check", "a.json", **outside)


@pytest.mark.parametrize(
    "prompt", [f"use {token()}", f"my password is {password()}", f"{password()} is my password"]
)
@pytest.mark.parametrize("contents_already_redacted", [False, True])
def test_a_secret_in_the_file_name_fails_is_masked_and_is_renamed(repo, prompt, contents_already_redacted):
    secret = token() if "use" in prompt else password()
    slug = prompt[:40].lower().replace("_", "-").replace("!", "-").replace(" ", "-")
    repo.write({EXPORT: Log(title=prompt[:40], id="session-12345678").user(prompt).text()})
    if contents_already_redacted:
        repo.dsh("redact", EXPORT)
    (repo.root / EXPORT).rename(repo.root / f".dsh-sessions/session-{slug}-12345678.json")

    output = repo.dsh("check", status=1).text + repo.dsh("redact", ".dsh-sessions").text

    assert "session-***-12345678.json" in output
    assert not recoverable(secret, output + repo.exports()[0].name, 7)
    repo.dsh("check")


def test_known_values_come_from_ignored_env_files_the_environment_and_dshs_credentials(repo):
    repo.commit({".gitignore": ".env*\n"})
    repo.write(
        {"api/new.py": "", "api/.env.local": '\ufeffexport A_SECRET="marzipan"\r\nCOLOUR=turquoise\r\n'}
    )
    repo.write({".env": "B_PASSWORD=postgres\nC_TOKEN=gooseberry # mine\n".encode("utf-16")})
    repo.write({repo.home / ".credentials.yaml": "version: 1\nrefs:\n  ANY: elderflower\n"})
    repo.session("marzipan gooseberry elderflower liquorice postgres turquoise")

    repo.dsh("save", env={"MY_API_KEY": "liquorice"})

    placeholders = " ".join(f"[REDACTED:known-value:{number}]" for number in range(1, 5))
    assert f"{placeholders} postgres turquoise" in repo.exports()[0].read_text(encoding="utf-8")
    assert not any(
        b"marzipan" in path.read_bytes() for path in (repo.root / ".git").rglob("*") if path.is_file()
    )


def test_save_says_when_an_allowed_value_was_used(repo):
    repo.write({".dsh-git.yaml": f"allow:\n  - {token()}\n"})
    repo.session(f"use {token()}")

    assert "kept 1 value" in repo.dsh("save").out
    repo.dsh("check")


def test_a_secret_that_was_added_and_removed_fails_the_range(repo):
    start = repo.git("rev-parse", "HEAD")
    leak = repo.commit({EXPORT: LEAKY})
    repo.commit({EXPORT: CLEAN})

    repo.dsh("check")
    assert [
        one["commit"]
        for one in repo.dsh("check", "--range", f"{start}..HEAD", "--json", status=1).json["problems"]
    ] == [leak]
    repo.dsh("check", "--range", f"{leak}..HEAD")
    repo.dsh("check", "--range", f"{'0' * 40}..HEAD", status=1)


def test_a_merge_cannot_smuggle_an_export_in(repo):
    repo.sh(
        "git branch base; git switch -qc side; git commit -qm side --allow-empty; "
        "git switch -q main; git merge -q --no-ff --no-commit side"
    )
    repo.commit({EXPORT: LEAKY})
    repo.commit({EXPORT: CLEAN})

    repo.dsh("check", "--range", "base..HEAD", status=1)


def test_a_range_takes_its_policy_from_its_start(repo):
    repo.commit({EXPORT: LEAKY, ".dsh-git.yaml": f"allow: [{token()}]\n"})
    repo.dsh("check", "--range", "HEAD~..HEAD", status=1)

    repo.commit({".dsh-sessions/b.json": LEAKY})
    repo.dsh("check", "--range", "HEAD~..HEAD")


def test_a_shallow_clone_that_lacks_the_range_is_an_error(author):
    start = author.git("rev-parse", "HEAD")
    author.commit({EXPORT: LEAKY})
    author.commit({EXPORT: CLEAN})
    author.git("push", "-q")
    runner = author.clone_as("runner", "--depth=1")

    assert "unshallow" in runner.dsh("check", "--range", f"{start}..HEAD", status=3).err
    runner.git("fetch", "-q", "--depth=1", "origin", start)
    assert "shallow" in runner.dsh("check", "--range", f"{start}..HEAD", status=3).err


@pytest.mark.parametrize(
    "script",
    [
        "mkdir .dsh-sessions; cp ../leaky .dsh-sessions/notes.txt",
        "mkdir .dsh-sessions; cp ../leaky .dsh-sessions/README.md",
        "mkdir -p .dsh-sessions/a/b; cp ../leaky .dsh-sessions/a/b/.hidden",
        "mkdir .DSH-Sessions; cp ../leaky .DSH-Sessions/A.JSON",
        "mkdir -p sub/.dsh-sessions; cp ../leaky sub/.dsh-sessions/a.json",
        "mkdir .dsh-sessions; cp ../clean real.json; ln -s ../real.json .dsh-sessions/a.json",
        "mkdir real; cp ../clean real/a.json; ln -s real .dsh-sessions",
        "mkdir .dsh-sessions; echo 'version https://git-lfs.github.com/spec/v1' > .dsh-sessions/a.json",
    ],
)
def test_nothing_in_the_folder_escapes(repo, script):
    repo.write({"../leaky": LEAKY, "../clean": CLEAN})
    repo.sh(f"{script}; git add -A")

    repo.dsh("check", status=1)
    repo.dsh("check", "--staged", status=1)
    repo.commit()
    repo.dsh("check", "--range", "HEAD~..", status=1)


def test_a_readme_beside_the_exports_is_scanned_as_text(repo):
    repo.write({".dsh-sessions/README.md": "Shared sessions.\n", ".dsh-sessions/.gitkeep": ""})
    repo.dsh("check")

    repo.write({".dsh-sessions/README.md": f"Use {token()}\n"})
    repo.dsh("check", status=1)


def test_no_title_or_folder_name_gets_a_secret_past_a_gate_or_into_output(repo):
    repo.write({f".dsh-sessions/{token()}/README.md": "", f".dsh-sessions/{token()}/bad.json": ""})
    repo.write({EXPORT: Log(title=f"use {token()}").user("Hi").text(dshGit={"version": 1})})

    checked = repo.dsh("check", "--json", status=1)

    assert len(checked.json["problems"]) == 4
    assert not recoverable(token(), checked.text + repo.dsh("list").text + repo.dsh("load").text)


def test_a_secret_in_a_folders_name_is_found_however_the_export_folder_is_spelled(repo):
    repo.write({f".DSH-Sessions/{token()}/README.md": ""})

    assert not recoverable(token(), repo.dsh("check", status=1).text)


def test_a_file_whose_scan_fails_is_one_problem_and_the_others_are_still_checked(tmp_path, monkeypatch):
    def scrub(export, *arguments, real=exports.scrub, **options):
        return [][0] if export.title == "breaks" else real(export, *arguments, **options)

    monkeypatch.setattr(exports.versions, "scrub", scrub)
    (tmp_path / "a.json").write_text(Log(title="breaks").text(), encoding="utf-8")
    (tmp_path / "b.json").write_text(Log().user(token()).text(), encoding="utf-8")

    gate.check_paths(report := gate.CheckReport(), [tmp_path], Rules())

    assert [problem.rule for problem in report.problems] == ["invalid", "secret"]
