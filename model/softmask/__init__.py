"""A Masked-Diffuse LM (Chen et al., 2023) to run, inspect and train.

`__init__.pyi` lists the public interface; the modules behind it are not public. Each name loads on first use, so that
importing this package doesn't import PyTorch.
"""

import ast
from importlib import import_module, resources

_STUB = ast.parse(resources.files(__name__).joinpath("__init__.pyi").read_bytes())
_HOMES = {one.name: line.module for line in _STUB.body if isinstance(line, ast.ImportFrom) for one in line.names}
__all__ = sorted(_HOMES)


def __getattr__(name: str) -> object:
    if name not in _HOMES:
        raise AttributeError(f"module 'softmask' has no attribute {name!r}")
    return getattr(import_module(f"softmask.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
