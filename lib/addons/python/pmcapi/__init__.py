"""CPU performance counters on Linux: regions, event sets and region reports."""
from __future__ import annotations

import os
from typing import Any, Literal

from . import _pmcapi, _hooks
from ._pmcapi import Counter, Error, EventSet, Region, describe_event, region

__all__ = ["Counter", "Error", "EventSet", "Region", "configure", "describe_event", "list_events", "read_report",
           "region", "write_report"]
__version__: str = _pmcapi.version

_hooks.install_hooks()


def configure(*, events: str | list[str] | tuple[str, ...] | None = None,
              output: str | os.PathLike[str] | None = None, interval: float | None = None) -> None:
    """Overrides PMC_EVENTS, PMC_OUTPUT and PMC_INTERVAL for this process and its children.

    Raises Error after the first region, or after the start of a multiprocessing worker.
    """
    event_list = events if events is None or isinstance(events, str) else ",".join(events)
    path = None if output is None else os.fspath(output)
    _pmcapi.configure_regions(event_list, None if path is None else os.fsencode(path), interval or 0)
    for name, value in ("PMC_EVENTS", event_list), ("PMC_OUTPUT", path), ("PMC_INTERVAL", interval):
        if value:
            os.environ[name] = str(value)


def write_report(path: str | os.PathLike[str] | None = None) -> None:
    """Writes the current region report to `path`, by default to the configured output."""
    if path is None:
        _pmcapi.write_report()
    else:
        _pmcapi.write_report(os.fsencode(path))


def list_events(kind: Literal["portable", "native", "tracepoint"] = "portable", *, scope: str | None = None,
                include_unavailable: bool = False) -> list[_pmcapi._EventRecord]:
    """Returns the result of describe_event() for each event of `kind` that can be counted in `scope`."""
    records = [describe_event(name, scope=scope) for name in _pmcapi.list_event_names(kind)]
    return [record for record in records if include_unavailable or record["available"]]


def _list_report_files(path: bytes) -> list[bytes]:
    if not os.path.isdir(path):
        return [path]
    names = sorted(name for name in os.listdir(path) if name.endswith(b".json") and not name.startswith(b"."))
    if not names:
        raise FileNotFoundError(f"read_report: there is no .json file in the directory {os.fsdecode(path)!r}")
    return [os.path.join(path, name) for name in names]


def read_report(path: str | os.PathLike[str], /, *paths: str | os.PathLike[str],
                by: Literal["region", "rank", "thread"] = "region", exclusive: bool = False,
                merge_runs: bool = False) -> list[dict[str, Any]]:
    """Merges report files and directories of them, and returns flat records for pandas.DataFrame.

    There is one record for each region, or with `by` for each process or thread in each region. If `exclusive` is
    true, events and metrics exclude nested regions. Files of different runs raise Error unless `merge_runs` is true.
    """
    files = tuple(file for item in (path, *paths) for file in _list_report_files(os.fsencode(item)))
    return _pmcapi.read_records(files, by, exclusive, merge_runs)
