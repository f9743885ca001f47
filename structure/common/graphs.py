"""Searching a graph that is given by a function, and so is only worked out as far as it is reached."""

from collections.abc import Callable, Hashable, Iterable
from typing import TypeVar

Vertex = TypeVar("Vertex", bound=Hashable)


def reachable(starts: Iterable[Vertex], successors: Callable[[Vertex], Iterable[Vertex]]) -> list[Vertex]:
    """The starts and all that they lead to, each once, in breadth-first order."""
    found = list(dict.fromkeys(starts))
    seen = set(found)
    for vertex in found:
        for each in successors(vertex):
            if each not in seen:
                seen.add(each)
                found.append(each)
    return found


def closure(starts: Iterable[Vertex], successors: Callable[[Vertex], Iterable[Vertex]]) -> set[Vertex]:
    return set(reachable(starts, successors))
