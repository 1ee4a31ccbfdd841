"""Keeps the regions of multiprocessing workers, and of processes that end without the C library's exit()."""
import atexit
import functools
import os
import sys
from multiprocessing.process import BaseProcess

from . import _pmcapi


def write_report_if_interrupted() -> None:
    """After an unhandled KeyboardInterrupt, Python terminates itself with the default action of SIGINT."""
    if isinstance(getattr(sys, "last_value", None), KeyboardInterrupt) and _pmcapi.has_regions():
        _pmcapi.write_report()


def install_hooks() -> None:
    start_process = BaseProcess.start

    # Otherwise the workers of a parent without regions would be separate runs that replace each other's file.
    @functools.wraps(start_process)
    def start_process_in_run(self: BaseProcess) -> None:
        _pmcapi.start_run()
        start_process(self)

    setattr(BaseProcess, "start", start_process_in_run)
    # A forked worker ends with os._exit(), which runs no exit handler.
    setattr(os, "_exit", _pmcapi.quick_exit)
    atexit.register(write_report_if_interrupted)
