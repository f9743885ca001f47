"""Messages between the check and a worker that it started."""

import pickle
from typing import IO, Any


def send(pipe: IO[bytes], message: object) -> None:
    pipe.write(pickle.dumps(message, protocol=5))
    pipe.flush()


def receive(pipe: IO[bytes]) -> Any:
    """Raises EOFError once the other end has gone."""
    try:
        return pickle.load(pipe)
    except pickle.UnpicklingError:
        raise EOFError from None
