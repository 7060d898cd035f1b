"""The one thread on which the app runs its models.

Every thread that calls PyTorch gets its own team of OpenMP threads. With more of those than cores, even idle
ones, generation takes about half as long again.
"""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import ParamSpec, TypeVar

Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")
_worker = ThreadPoolExecutor(1, "models")


def on_worker(work: Callable[Arguments, Result], *args: Arguments.args, **kwargs: Arguments.kwargs) -> Result:
    return _worker.submit(work, *args, **kwargs).result()
