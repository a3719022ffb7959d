"""Checks that share no logic with what they check."""

import sys
from importlib import import_module
from types import ModuleType
from typing import Any


class _AlsoTheCommand(ModuleType):
    """Importing this package puts it in the place of the function `wavesched.verify`."""

    def __call__(self, *arguments: Any, **options: Any) -> Any:
        return import_module("wavesched.jobs.verify").verify(*arguments, **options)


sys.modules[__name__].__class__ = _AlsoTheCommand
