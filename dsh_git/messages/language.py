"""Which language is spoken, and looking text up in it."""

import gettext
import os
import re
from contextvars import ContextVar
from functools import cache
from pathlib import Path

LANGUAGES = ("en", "zh")
_DOMAIN = "dsh-git"
_FOLDER = Path(__file__).parent
_SIMPLIFIED_CHINESE = re.compile(r"zh([_-](CN|SG|Hans)\b.*)?([.@].*)?", re.IGNORECASE)

# Each request to the web page has its own language.
_language = ContextVar("language", default="en")


def speak(language: str) -> None:
    _language.set(language)


def spoken() -> str:
    return _language.get()


def follow_locale() -> None:
    """Choose the language as Git does.

    LANGUAGE lists preferences, unless the locale is C. Otherwise the locale counts.
    """
    locale = next(filter(None, map(os.environ.get, ("LC_ALL", "LC_MESSAGES", "LANG"))), "")
    if locale in ("C", "POSIX"):
        return
    preferences = os.environ.get("LANGUAGE") or locale
    for name in preferences.split(":"):
        if name.startswith("en"):
            return
        if _SIMPLIFIED_CHINESE.fullmatch(name):
            # click looks its own messages up in the process's default domain.
            gettext.textdomain(_DOMAIN)
            gettext.bindtextdomain(_DOMAIN, _FOLDER)
            speak("zh")
            return


@cache
def translations(language: str) -> gettext.NullTranslations:
    if language == "en":
        return gettext.NullTranslations()
    return gettext.translation(_DOMAIN, _FOLDER, ["zh_CN"])


def _(text: str, /, **values: object) -> str:
    """Translate a label, and fill in its `{fields}`."""
    translated = translations(spoken()).gettext(text) if text else ""
    return translated.format(**values) if values else translated


def ngettext(singular: str, plural: str, count: int, /, **values: object) -> str:
    """Translate a label that has a `{count}`."""
    return translations(spoken()).ngettext(singular, plural, count).format(count=f"{count:,}", **values)


def term(name: str) -> str:
    """Return a state, an owner or another identifier of our JSON as words."""
    words = {"providerData": _("pieces of provider data"), "privateFiles": _("private files")}
    return words.get(name) or _(name).replace("_", " ")
