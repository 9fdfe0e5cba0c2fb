"""A transcript as one HTML file that needs nothing else."""

from importlib import resources

from jinja2 import Environment, PackageLoader
from markupsafe import Markup

from dsh_git.review import Outline, Overview
from dsh_git.web import template_environment


def standalone_page(overview: Overview, outline: Outline) -> str:
    environment = Environment(loader=PackageLoader("dsh_git.web"), autoescape=True)
    template_environment.configure(environment)
    style = resources.files("dsh_git.web").joinpath("static/app.css").read_text(encoding="utf-8")
    template = environment.get_template("standalone.html")
    return template.render(about=overview, outline=outline, style=Markup(style))
