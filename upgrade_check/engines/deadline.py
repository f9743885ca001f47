"""A deadline on a call to a store, for a server that accepts a request and never answers."""

import threading
from collections.abc import Callable
from concurrent.futures import Future, wait
from typing import Any, TypeVar

from upgrade_check.model.run import StoreError

Result = TypeVar("Result")


def within(seconds: float | None, call: Callable[..., Result], *arguments: Any) -> Result:
    outcome: Future[Result] = Future()

    def attempt() -> None:
        try:
            outcome.set_result(call(*arguments))
        except BaseException as error:
            outcome.set_exception(error)

    threading.Thread(target=attempt, daemon=True).start()  # an executor would wait for it at exit
    if not wait([outcome], seconds).done:
        raise StoreError(f"the server did not answer within {seconds:g} s. Check it, or raise --store-timeout")
    return outcome.result()
