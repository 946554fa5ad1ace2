"""The task functions by name. A task's module is imported when the task first runs."""

from collections.abc import Callable
from importlib import import_module
from typing import NamedTuple

from workers.context import TaskContext

TaskFunction = Callable[[TaskContext, str], None]


class Task(NamedTuple):
    function: TaskFunction
    time_limit_s: float


_tasks: dict[str, Task] = {}


def task(name: str, *, time_limit_s: float) -> Callable[[TaskFunction], TaskFunction]:
    """Register a task. Its module has the same name, and `workers.queue.routes` gives its queue."""

    def register(function: TaskFunction) -> TaskFunction:
        _tasks[name] = Task(function, time_limit_s)
        return function

    return register


def lookup(name: str) -> Task:
    import_module(f"{__package__}.{name}")
    return _tasks[name]
