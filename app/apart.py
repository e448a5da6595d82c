"""Work that would swell the web process, done in another that gives its memory back."""

import threading
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from typing import TypeVar, TypeVarTuple

Arguments = TypeVarTuple("Arguments")
Result = TypeVar("Result")

_one_at_a_time = threading.Lock()


def call_apart(function: Callable[[*Arguments], Result], *arguments: *Arguments) -> Result:
    with _one_at_a_time, ProcessPoolExecutor(1, get_context("spawn")) as apart:
        return apart.submit(function, *arguments).result()
