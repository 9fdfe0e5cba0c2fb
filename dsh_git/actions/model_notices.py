"""What a session's model is to be told about a rollback, when the session goes on."""

from pathlib import Path

from dsh_git import files
from dsh_git.actions.planning import Report
from dsh_git.actions.project import Project


def _notice_path(project: Project, session: str) -> Path:
    return project.repo.private_dir / "notices" / f"{files.name_for(session)}.json"


def leave(project: Project, report: Report) -> None:
    if report.steps and report.kind != "apply" and project.store.find(report.session):
        paths = ", ".join(step.path for step in report.steps[:40]) + (
            ", and more" if len(report.steps) > 40 else ""
        )
        did = "undid an earlier rollback, bringing back" if report.kind == "undo" else "rolled back"
        earlier = (files.read_record(_notice_path(project, report.session)) or {}).get("text", "")
        text = (
            f"{earlier}The user {did} this session's changes to: {paths}. "
            "Read those files again before you rely on them.\n"
        )
        files.write_record(_notice_path(project, report.session), {"text": text})


def take(project: Project, session: str) -> str:
    """What the session's model has not yet been told."""
    record = files.read_record(path := _notice_path(project, session))
    files.remove(path)
    return str(record["text"]) if record else ""
