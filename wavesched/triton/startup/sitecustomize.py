"""Installs the hook as soon as a program has imported Triton.

`wavesched triton` puts this folder on PYTHONPATH, so every Python that the program starts runs
this file first. It must be quick, and harmless in a Python that has no wavesched.
"""

from __future__ import annotations

import os
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

SETTINGS_VARIABLE = "WAVESCHED_TRITON"  # the arguments of `install`, as JSON


class _TritonFinder:
    """Finds Triton as the other finders would, and adds a step to its loader."""

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> Any:
        if name != "triton":
            return None
        others = (one for one in sys.meta_path if one is not self and hasattr(one, "find_spec"))
        spec: Any = next(filter(None, (one.find_spec(name, path, target) for one in others)), None)
        if spec and spec.origin and spec.loader:  # a mere folder of that name has no origin
            load = spec.loader.exec_module

            def load_and_install(module: Any) -> None:
                load(module)
                _install()

            spec.loader.exec_module = load_and_install
        return spec


def _install() -> None:
    if settings := os.environ.get(SETTINGS_VARIABLE):
        try:
            import json

            from wavesched.triton import install

            install(**json.loads(settings))
        except Exception as error:  # nothing of ours may break the program
            print(f"wavesched: kernels keep Triton's code: {error}", file=sys.stderr)


def _run_the_hidden_sitecustomize() -> None:
    """The system or the user may have a file of this name too, further down the path."""
    here = os.path.dirname(__file__)  # noqa: PTH120 (pathlib is slow to import)
    sys.path[:] = (folder for folder in sys.path if folder != here)
    ours = sys.modules.pop(__name__)
    try:
        __import__(__name__)
    except ModuleNotFoundError as error:
        if error.name != __name__:
            raise
    finally:
        sys.modules.setdefault(__name__, ours)


if __name__ == "sitecustomize":
    sys.meta_path.insert(0, _TritonFinder())
    _run_the_hidden_sitecustomize()
