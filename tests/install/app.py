"""Uses an installed Python module, and fails unless a region and an event set count a counter exactly."""
import importlib.resources

import pmcapi

pmcapi.configure(events="app::cells", output="python.json")
cells = pmcapi.Counter("cells")
with pmcapi.EventSet(cells.event) as event_set, pmcapi.region("update"):
    pmcapi.region(cells.add)(7)
pmcapi.write_report()
assert event_set.read() == {"app::cells": 7}
assert [record["app::cells"] for record in pmcapi.read_report("python.json")] == [7, 7]
assert {"py.typed", "_pmcapi.pyi"} <= {path.name for path in importlib.resources.files(pmcapi).iterdir()}
