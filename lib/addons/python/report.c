/* Merges region reports, and converts their totals to flat dictionaries. */
#include "module.h"

#include "report/summary.h"

struct converter {
    struct summary summary;
    PyObject *records;
    bool has_breakdown, is_exclusive;
    enum grouping grouping;
};

static PyObject *raise_report_error(const struct report *report, const char *path)
{
    return raise_error(PMC_EINVAL, PyUnicode_FromFormat("%s: %s", path, report->error));
}

static bool read_file(struct report *report, PyObject *path_bytes)
{
    const char *path;

    if (!PyArg_Parse(path_bytes, "y", &path))
        return false;
    PyThreadState *thread = PyEval_SaveThread();
    FILE *file = fopen(path, "re");
    bool ok = file && pmc__report_read(report, file), is_open = file;
    if (file)
        fclose(file);
    PyEval_RestoreThread(thread);
    if (!is_open)
        PyErr_SetFromErrnoWithFilename(PyExc_OSError, path);
    else if (!ok)
        raise_report_error(report, path);
    return ok;
}

static bool read_files(struct report *report, PyObject *paths, bool merge_runs)
{
    for (Py_ssize_t i = 0; i < PyTuple_Size(paths); i++) {
        if (!read_file(report, PyTuple_GetItem(paths, i)))
            return false;
        if (merge_runs || json_object_size(report->runs) < 2)
            continue;
        raise_error(PMC_EINVAL,
                    PyUnicode_FromFormat("read_report: %s and %s are from different runs; pass "
                                         "merge_runs=True to add them up",
                                         PyBytes_AsString(PyTuple_GetItem(paths, 0)),
                                         PyBytes_AsString(PyTuple_GetItem(paths, i))));
        return false;
    }
    return true;
}

static PyObject *make_path(const struct report *report, uint32_t index)
{
    PyObject *path = PyTuple_New(report->regions[index].depth);
    bool ok = path;

    for (; ok && index; index = report->regions[index].parent) {
        const struct region *region = &report->regions[index];
        PyObject *name = make_string(region->name);
        ok = name && PyTuple_SetItem(path, (Py_ssize_t)region->depth - 1, name) == 0;
    }
    return keep_if(ok, path);
}

/* Returns the keys that identify a region. Every record of the region starts as a copy. */
static PyObject *make_region_record(const struct report *report, uint32_t index)
{
    PyObject *path = make_path(report, index);
    PyObject *separator = path ? PyUnicode_FromString("/") : nullptr;
    PyObject *record =
        separator ? Py_BuildValue("{sN sO sN sI ss}", "region", PyUnicode_Join(separator, path),
                                  "path", path, "name", make_string(report->regions[index].name),
                                  "depth", report->regions[index].depth - 1, "kind",
                                  pmc__report_get_kind_name(report->regions[index].kind))
                  : nullptr;

    Py_XDECREF(separator);
    Py_XDECREF(path);
    return record;
}

static bool put_number(PyObject *record, const char *key, uint64_t value)
{
    return put_item(record, key, PyLong_FromUnsignedLongLong(value));
}

static bool put_ids(PyObject *record, const struct entry *entry, enum grouping grouping)
{
    const struct process *process = entry->process;

    return put_item(record, "rank",
                    process->rank == NO_RANK ? Py_NewRef(Py_None)
                                             : PyLong_FromLongLong(process->rank)) &&
           put_item(record, "pid", PyLong_FromLongLong(process->pid)) &&
           put_item(record, "host", make_string(get_json_string(process->metadata, "host"))) &&
           (grouping == BY_RANK ||
            put_item(record, "thread", PyLong_FromLongLong(entry->thread->number)));
}

static bool put_times(PyObject *record, const struct total *total)
{
    enum pmc_status range_status = total->has_call_range ? PMC_EXACT : PMC_NOT_COUNTED;

    return put_number(record, "calls", total->calls) && put_number(record, "open", total->open) &&
           put_number(record, "wall_ns", total->wall_ns) &&
           put_number(record, "self_ns", total->self_ns) &&
           put_number(record, "wait_ns", get_wait_ns(&total->communication)) &&
           put_number(record, "work_ns", total->work_ns) &&
           put_number(record, "sent_bytes", total->communication.sent_bytes) &&
           put_number(record, "received_bytes", total->communication.received_bytes) &&
           put_number(record, "max_ns", total->slowest_ns) &&
           put_item(record, "min_call_ns", make_count(total->min_call_ns, range_status)) &&
           put_item(record, "max_call_ns", make_count(total->max_call_ns, range_status));
}

/* Sets the keys NAME and "NAME status". A name that is already a key gets the prefix `kind`. */
static bool put_value(PyObject *record, const char *kind, const char *name, PyObject *value,
                      enum pmc_status status)
{
    PyObject *key = PyDict_GetItemString(record, name) ? PyUnicode_FromFormat("%s %s", kind, name)
                                                       : make_string(name);
    PyObject *status_key = key ? PyUnicode_FromFormat("%U status", key) : nullptr;
    PyObject *status_name =
        status_key ? PyUnicode_InternFromString(pmc_status_name(status)) : nullptr;
    bool ok = value && status_name && PyDict_SetItem(record, key, value) == 0 &&
              PyDict_SetItem(record, status_key, status_name) == 0;

    Py_XDECREF(status_name);
    Py_XDECREF(status_key);
    Py_XDECREF(key);
    Py_XDECREF(value);
    return ok;
}

static bool put_values(struct converter *converter, PyObject *record, const struct total *total)
{
    struct summary *summary = &converter->summary;
    bool ok = true;

    for (size_t i = 0; ok && i < summary->event_count; i++) {
        struct count_value count =
            converter->is_exclusive ? total->events[i].self : total->events[i].all;
        ok = put_value(record, "event", summary->event_names[i],
                       make_count(count.value, count.status), count.status);
    }
    for (size_t i = 0; ok && i < summary->metric_count; i++) {
        struct pmc_metric_value metric =
            pmc__summary_get_metric(summary, i, converter->is_exclusive);
        ok = put_value(record, "metric", get_item_string(summary->report->metrics, i, "name"),
                       PyFloat_FromDouble(metric.value), metric.status);
    }
    return ok;
}

/* An incomplete process or a missing rank may have lost any region, so it affects every total. */
static bool is_total_incomplete(const struct summary *summary)
{
    for (size_t i = 0; i < summary->report->process_count; i++)
        if (pmc__report_is_incomplete(&summary->report->processes[i]))
            return true;
    return pmc__summary_next_missing_ranks(summary, &(struct rank_range){});
}

static bool append_record(struct converter *converter, PyObject *region_record,
                          struct entries entries, bool is_incomplete)
{
    const struct total *total = pmc__summary_sum(&converter->summary, entries);
    PyObject *record = PyDict_Copy(region_record);
    bool ok = record &&
              (!converter->has_breakdown || put_ids(record, entries.items, converter->grouping)) &&
              put_number(record, "threads", entries.count) && put_times(record, total) &&
              put_item(record, "incomplete", PyBool_FromLong(is_incomplete)) &&
              put_values(converter, record, total);

    return append_item(converter->records, keep_if(ok, record));
}

static bool append_records(struct converter *converter)
{
    const struct report *report = converter->summary.report;
    bool ok = true, is_incomplete = is_total_incomplete(&converter->summary);

    for (uint32_t index = 0; ok && (index = pmc__report_next_region(report, index));) {
        struct entries entries = pmc__summary_get_entries(&converter->summary, index);
        PyObject *region_record = make_region_record(report, index);

        ok = region_record && (converter->has_breakdown ||
                               append_record(converter, region_record, entries, is_incomplete));
        while (ok && converter->has_breakdown && entries.count) {
            struct entries group = pmc__summary_pop_group(&entries, converter->grouping);
            ok = append_record(converter, region_record, group,
                               pmc__report_is_incomplete(group.items->process));
        }
        Py_XDECREF(region_record);
    }
    return ok;
}

static PyObject *read_records(PyObject *, PyObject *arguments)
{
    struct report report = {};
    PyObject *paths;
    const char *level;
    int exclusive, merge_runs;

    if (!PyArg_ParseTuple(arguments, "O!spp:read_report", &PyTuple_Type, &paths, &level, &exclusive,
                          &merge_runs))
        return nullptr;
    struct converter converter = {.has_breakdown = strcmp(level, "region") != 0,
                                  .is_exclusive = exclusive,
                                  .grouping = strcmp(level, "thread") == 0 ? BY_THREAD : BY_RANK};
    if (converter.has_breakdown && converter.grouping == BY_RANK && strcmp(level, "rank") != 0)
        return PyErr_Format(
            PyExc_ValueError,
            "read_report: argument 'by' must be 'region', 'rank' or 'thread', not '%s'", level);

    bool ok = read_files(&report, paths, merge_runs);
    if (ok && !(ok = pmc__summary_open(&converter.summary, &report)))
        raise_report_error(&report, "read_report");
    ok = ok && (converter.records = PyList_New(0)) && append_records(&converter);
    pmc__summary_close(&converter.summary);
    pmc__report_free(&report);
    return keep_if(ok, converter.records);
}

static PyMethodDef functions[] = {{"read_records", read_records, METH_VARARGS}, {}};

bool add_report_api(PyObject *module)
{
    return PyModule_AddFunctions(module, functions) == 0;
}
