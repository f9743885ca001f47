"""Keeps a web server's application in this process, on an event loop whose waits and sockets can be seen."""

import asyncio
from collections.abc import Callable
from typing import Any

from upgrade_check.replay.confinement.stand_in import wrap
from upgrade_check.replay.import_hook import after_import


def keep_in_sight(on_error: Callable[[BaseException], None]) -> None:
    after_import("uvloop", _use_asyncio)
    after_import("uvicorn.config", lambda module: _tame_uvicorn(module.Config, on_error))


def _use_asyncio(uvloop: Any) -> None:
    uvloop.Loop = asyncio.SelectorEventLoop  # every way to get one of its loops ends in this name


def _tame_uvicorn(config: Any, on_error: Callable[[BaseException], None]) -> None:
    def in_one_process(init: Callable[..., None], self: Any, *arguments: Any, **keywords: Any) -> None:
        init(self, *arguments, **keywords | {"reload": False, "workers": 1})

    def noting_errors(load: Callable[..., None], self: Any) -> None:
        """It turns an error in a lifespan into text, and exits."""
        load(self)
        application = self.loaded_app

        async def noting(*arguments: Any) -> None:
            try:
                await application(*arguments)
            except Exception as error:
                on_error(error)
                raise

        self.loaded_app = noting

    wrap(config, "__init__", in_one_process)
    wrap(config, "load", noting_errors)
