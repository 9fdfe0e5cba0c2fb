"""Imported once by the fork server, so that each command in a test starts warm."""

import importlib
import pkgutil

import filelock  # noqa: F401
import pygit2  # noqa: F401

import dsh_git.cli
from dsh_git.redaction import providers
from dsh_git.redaction.redactor import Rules, mask

for module in pkgutil.iter_modules(dsh_git.cli.__path__, "dsh_git.cli."):
    importlib.import_module(module.name)
providers.warm_up().result()
mask("compiles the rules", Rules())
providers._thread.cache_clear()  # A thread does not survive a fork.
