"""The world outside a generated workflow. A run's id ends in the number of the command that it parks at."""

import inspect
import os
import re
import sys
import threading
import zlib

FUTURE = os.environ.get("FUTURE")  # unset while runs are parked
calls, executed = [], set()


class Declined(Exception):
    pass


def should_park(run_id, number):
    return FUTURE is None and number >= int(run_id.rpartition("-")[2])


def result(run_id, number):
    return zlib.crc32(f"{run_id.partition('-')[0]} {number} {FUTURE}".encode()) % 5


def _note_call(frame, event, _):
    code = frame.f_code
    if event == "call" and code.co_flags & inspect.CO_OPTIMIZED and code.co_name != "<listcomp>":
        executed.add((code.co_filename, code.co_firstlineno))


def functions_executed():
    return [(os.path.basename(file), line) for file, line in list(executed) if re.search(r"/p\d+\.py$", file)]


if os.environ.get("TRACE"):
    threading.setprofile(_note_call)
    sys.setprofile(_note_call)
