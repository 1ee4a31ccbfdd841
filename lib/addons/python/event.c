/* Enumerates and describes events. */
#include "module.h"

static PyObject *make_event_record(const struct pmc_event_info *info)
{
    return Py_BuildValue("{sN sN sN sN sN sN sN sN sN sN}", "name", make_string(info->name),
                         "label", make_string(info->label), "canonical",
                         make_string(info->canonical), "description",
                         make_string(info->description), "unit", make_string(info->unit), "formula",
                         make_string(info->formula), "component", make_string(info->component),
                         "modes", make_string(info->modes), "available",
                         PyBool_FromLong(!info->reason), "reason", make_string(info->reason));
}

static PyObject *describe_event(PyObject *, PyObject *arguments, PyObject *keywords)
{
    struct pmc_set_opts opts = {.size = sizeof opts};
    struct pmc_event_info *info;
    const char *name;

    if (!PyArg_ParseTupleAndKeywords(arguments, keywords, "s|$z:describe_event",
                                     (char *[]){"name", "scope", nullptr}, &name, &opts.scope))
        return nullptr;
    PyThreadState *thread = PyEval_SaveThread();
    int result = pmc_event_describe(&info, name, &opts);
    PyEval_RestoreThread(thread);
    if (result)
        return raise_last_error(result);

    PyObject *record = make_event_record(info);
    pmc_event_info_destroy(info);
    return record;
}

static int append_event_name(const struct pmc_event_entry *entry, void *names)
{
    return !append_item(names, make_string(entry->name));
}

static PyObject *list_event_names(PyObject *, PyObject *arguments)
{
    static const struct {
        const char *name;
        unsigned kind;
    } kinds[] = {{"portable", PMC_EVENTS_PORTABLE},
                 {"native", PMC_EVENTS_NATIVE},
                 {"tracepoint", PMC_EVENTS_TRACEPOINTS},
                 {}};
    const char *kind_name;
    size_t index = 0;

    if (!PyArg_ParseTuple(arguments, "s:list_events", &kind_name))
        return nullptr;
    while (kinds[index].name && strcmp(kinds[index].name, kind_name) != 0)
        index++;
    if (!kinds[index].name)
        return PyErr_Format(PyExc_ValueError,
                            "list_events: argument 'kind' must be 'portable', 'native' or "
                            "'tracepoint', not '%s'",
                            kind_name);

    PyObject *names = PyList_New(0);
    int result = names ? pmc_event_enumerate(kinds[index].kind, append_event_name, names) : 0;
    if (result < 0)
        raise_last_error(result);
    return keep_if(result == 0, names);
}

static PyMethodDef functions[] = {
    {"describe_event", (void *)describe_event, METH_VARARGS | METH_KEYWORDS,
     "describe_event(name, *, scope=None)\n--\n\n"
     "Returns the properties of the event `name`, and whether it can be counted in `scope`."},
    {"list_event_names", list_event_names, METH_VARARGS},
    {},
};

bool add_event_api(PyObject *module)
{
    return PyModule_AddFunctions(module, functions) == 0;
}
