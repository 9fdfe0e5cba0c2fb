"""A form is acted on once. Its answer gets an address, which is safe to reload and to go back to."""

import threading
from collections.abc import Callable
from functools import wraps

from flask import Flask, redirect, request, url_for
from werkzeug.wrappers import Response

from dsh_git import files
from dsh_git.errors import DshGitError

_KEPT = 50


class Answers:
    """Each form says how many had been answered when it was shown. Two copies of a page say the same."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._numbers: dict[str, int] = {}  # By a digest of the form.
        self._pages: dict[int, str] = {}
        self.count = 0

    def once(self, view: Callable[[], str]) -> Callable[[], Response]:
        """A form that fails with an error may be sent again."""

        @wraps(view)
        def answer() -> Response:
            form = files.name_for(ascii((request.full_path, sorted(request.form.lists()))))
            with self._lock:
                if form not in self._numbers:
                    self.count += 1
                    self._pages[self.count] = view()
                    self._numbers[form] = self.count
                    if len(self._pages) > _KEPT:
                        del self._pages[min(self._pages)]
            return redirect(url_for("answer", number=self._numbers[form]), 303)

        return answer

    def page(self, number: int) -> str:
        if (page := self._pages.get(number)) is None:
            raise DshGitError("answer-forgotten")
        return page


def keep(app: Flask, blueprint: str) -> None:
    """Of every form that this blueprint takes."""
    answers = Answers()
    app.jinja_env.globals["answers"] = answers
    app.add_url_rule("/answer/<int:number>", "answer", answers.page)
    for endpoint in [name for name in app.view_functions if name.startswith(f"{blueprint}.")]:
        app.view_functions[endpoint] = answers.once(app.view_functions[endpoint])  # type: ignore[arg-type]
