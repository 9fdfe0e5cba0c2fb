"""web."""

import sys

import click

from dsh_git.cli import options, output
from dsh_git.messages import _
from dsh_git.project import Project


def serve(project: Project, port: int, *, open_browser: bool) -> None:
    from dsh_git import web

    listening = web.listen(project, port)
    output.document({"url": listening.url})
    output.say(listening.url)
    sys.stdout.flush()
    output.note(_("Press Ctrl-C to stop."))
    listening.run(open_browser=open_browser)


@options.command("web", "", "--port 8377 --no-open")
@click.option(
    "--port", type=click.IntRange(0, 65535), default=0, help="The port, on loopback. Default: a free one."
)
@click.option("--no-open", is_flag=True, help="Print the address, and open no browser.")
def web_command(port: int, no_open: bool) -> None:
    """Read, load and roll back sessions in a browser.

    The printed address carries a token for this run. Anyone who has it can act as you.
    """
    serve(options.project(), port, open_browser=not no_open)
