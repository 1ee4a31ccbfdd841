/* EventSet. Every call of the library holds the GIL, so one thread uses a set at a time. Creating a
 * container can run a finaliser that closes the set, so the results are built from copies. */
#include "module.h"

struct event_set {
    PyObject base;
    pmc_set *set;               /* nullptr after close() */
    PyObject *events, *metrics; /* tuples of names */
};

static pmc_set *get_open_set(PyObject *self)
{
    pmc_set *set = ((struct event_set *)self)->set;

    if (!set)
        raise_error(PMC_ESTATE, PyUnicode_FromString("the EventSet is closed"));
    return set;
}

/* A converter for "O&": stores a new comma-separated list for a string or an iterable of strings.
 */
static int convert_names(PyObject *names, void *result)
{
    PyObject **list = result;

    if (PyUnicode_Check(names)) {
        *list = Py_NewRef(names);
    } else {
        PyObject *separator = PyUnicode_FromString(",");
        *list = separator ? PyUnicode_Join(separator, names) : nullptr;
        Py_XDECREF(separator);
    }
    return *list != nullptr;
}

static bool open_set(struct event_set *self, const struct pmc_set_opts *opts, PyObject *event_list,
                     PyObject *metric_list)
{
    const char *events = "", *metrics = "";

    if ((event_list && !PyArg_Parse(event_list, "s", &events)) ||
        (metric_list && !PyArg_Parse(metric_list, "s", &metrics)))
        return false;
    if (!*events && !*metrics) {
        PyErr_SetString(PyExc_ValueError, "EventSet: arguments 'events' and 'metrics' are empty");
        return false;
    }
    int result = pmc_set_create(&self->set, opts);
    if (!result && *events)
        result = pmc_set_add(self->set, events);
    if (!result && *metrics)
        result = pmc_set_add_metrics(self->set, metrics, PMC_METRIC_ADD_EVENTS);
    if (result)
        raise_last_error(result);
    return result == 0;
}

static const char *get_event_name(const pmc_set *set, size_t index)
{
    return pmc_set_event(set, index)->name;
}

static const char *get_metric_name(const pmc_set *set, size_t index)
{
    return pmc_set_metric(set, index)->name;
}

static PyObject *make_names(const pmc_set *set, size_t count, typeof(get_event_name) get_name)
{
    PyObject *names = PyTuple_New((Py_ssize_t)count);
    bool ok = names;

    for (size_t i = 0; ok && i < count; i++) {
        PyObject *name = make_string(get_name(set, i));
        ok = name && PyTuple_SetItem(names, (Py_ssize_t)i, name) == 0;
    }
    return keep_if(ok, names);
}

static PyObject *create_event_set(PyTypeObject *type, PyObject *arguments, PyObject *keywords)
{
    static char *names[] = {"events", "metrics", "scope", "component", "multiplex", nullptr};
    struct pmc_set_opts opts = {.size = sizeof opts};
    PyObject *events = nullptr, *metrics = nullptr;
    struct event_set *self = nullptr;
    int multiplex = 0;
    bool ok = PyArg_ParseTupleAndKeywords(arguments, keywords, "|O&$O&zzp:EventSet", names,
                                          convert_names, &events, convert_names, &metrics,
                                          &opts.scope, &opts.component, &multiplex);

    opts.flags = multiplex ? PMC_MULTIPLEX : 0;
    ok = ok && (self = (struct event_set *)PyType_GenericAlloc(type, 0)) &&
         open_set(self, &opts, events, metrics) &&
         (self->events = make_names(self->set, pmc_set_size(self->set), get_event_name)) &&
         (self->metrics = make_names(self->set, pmc_set_metric_count(self->set), get_metric_name));
    Py_XDECREF(events);
    Py_XDECREF(metrics);
    return keep_if(ok, (PyObject *)self);
}

static void destroy_event_set(PyObject *object)
{
    struct event_set *self = (struct event_set *)object;

    pmc_set_destroy(self->set);
    Py_XDECREF(self->events);
    Py_XDECREF(self->metrics);
    free_instance(object);
}

static PyObject *close_set(PyObject *object, PyObject *)
{
    struct event_set *self = (struct event_set *)object;

    pmc_set_destroy(self->set);
    self->set = nullptr;
    Py_RETURN_NONE;
}

static PyObject *start_set(PyObject *self, PyObject *)
{
    pmc_set *set = get_open_set(self);

    return set ? convert_result(pmc_set_start(set)) : nullptr;
}

static PyObject *reset_set(PyObject *self, PyObject *)
{
    pmc_set *set = get_open_set(self);

    return set ? convert_result(pmc_set_reset(set)) : nullptr;
}

/* Whether a read wrote its values, whatever their status. */
static bool has_values(int result)
{
    return result == 0 || result == PMC_ESHARED || result == PMC_ENOTCOUNTED;
}

/* Returns a dictionary from each of `names` to the converted element of `values`. */
static PyObject *make_dictionary(PyObject *names, const void *values,
                                 PyObject *convert(const void *values, Py_ssize_t index))
{
    PyObject *dictionary = PyDict_New();
    bool ok = dictionary;

    for (Py_ssize_t i = 0; ok && i < Py_SIZE(names); i++) {
        PyObject *value = convert(values, i);
        ok = value && PyDict_SetItem(dictionary, PyTuple_GetItem(names, i), value) == 0;
        Py_XDECREF(value);
    }
    return keep_if(ok, dictionary);
}

static PyObject *convert_count(const void *values, Py_ssize_t index)
{
    return PyLong_FromUnsignedLongLong(((const uint64_t *)values)[index]);
}

static PyObject *read_counts(PyObject *self, typeof(pmc_set_read) read_values)
{
    uint64_t values[PMC_MAX_EVENTS];
    pmc_set *set = get_open_set(self);

    if (!set)
        return nullptr;
    int result = read_values(set, values, PMC_MAX_EVENTS);
    return result ? raise_last_error(result)
                  : make_dictionary(((struct event_set *)self)->events, values, convert_count);
}

static PyObject *read_set(PyObject *self, PyObject *)
{
    return read_counts(self, pmc_set_read);
}

static PyObject *stop_set(PyObject *self, PyObject *)
{
    return read_counts(self, pmc_set_stop);
}

static PyObject *convert_details(const void *values, Py_ssize_t index)
{
    const struct pmc_value *value = (const struct pmc_value *)values + index;

    return Py_BuildValue("{sN ss sd sK sK sK sz}", "value", make_count(value->value, value->status),
                         "status", pmc_status_name(value->status), "coverage", value->coverage,
                         "raw", (unsigned long long)value->raw, "time_enabled",
                         (unsigned long long)value->time_enabled, "time_running",
                         (unsigned long long)value->time_running, "source", value->source);
}

static PyObject *read_details(PyObject *self, PyObject *)
{
    pmc_set *set = get_open_set(self);

    if (!set)
        return nullptr;
    size_t count = pmc_set_size(set);
    struct pmc_value values[count + 1];
    int result = pmc_set_read_detail(set, values, count);
    return has_values(result)
               ? make_dictionary(((struct event_set *)self)->events, values, convert_details)
               : raise_last_error(result);
}

static PyObject *convert_metric(const void *values, Py_ssize_t index)
{
    return PyFloat_FromDouble(((const struct pmc_metric_value *)values)[index].value);
}

static PyObject *read_metrics(PyObject *self, PyObject *)
{
    pmc_set *set = get_open_set(self);

    if (!set)
        return nullptr;
    size_t count = pmc_set_metric_count(set);
    struct pmc_metric_value values[count + 1];
    int result = count ? pmc_set_read_metrics(set, values, count) : 0;
    return result ? raise_last_error(result)
                  : make_dictionary(((struct event_set *)self)->metrics, values, convert_metric);
}

static PyObject *enter_set(PyObject *self, PyObject *)
{
    pmc_set *set = get_open_set(self);
    int result = set ? pmc_set_start(set) : 0;

    if (result)
        return raise_last_error(result);
    return set ? Py_NewRef(self) : nullptr;
}

/* The block may have stopped or closed the set. A later read reports the status of the values. */
static PyObject *exit_set(PyObject *self, PyObject *)
{
    pmc_set *set = ((struct event_set *)self)->set;
    int result = set ? pmc_set_stop(set, nullptr, 0) : 0;

    return convert_result(
        has_values(result) || result == PMC_ESTATE || result == PMC_EFORKED ? 0 : result);
}

static PyObject *get_events(PyObject *self, void *)
{
    return Py_NewRef(((struct event_set *)self)->events);
}

static PyObject *get_metrics(PyObject *self, void *)
{
    return Py_NewRef(((struct event_set *)self)->metrics);
}

static PyMethodDef methods[] = {
    {"start", start_set, METH_NOARGS, "start($self, /)\n--\n\nStarts counting from zero."},
    {"read", read_set, METH_NOARGS,
     "read($self, /)\n--\n\nReturns the count of each event since start() or reset().\n\n"
     "Raises Error if a value is not counted, or is estimated and `multiplex` is false."},
    {"stop", stop_set, METH_NOARGS,
     "stop($self, /)\n--\n\nStops counting, and returns the final counts as read() does."},
    {"reset", reset_set, METH_NOARGS, "reset($self, /)\n--\n\nSets the counts to zero."},
    {"read_details", read_details, METH_NOARGS,
     "read_details($self, /)\n--\n\nReturns the value, status and coverage of each event."},
    {"read_metrics", read_metrics, METH_NOARGS,
     "read_metrics($self, /)\n--\n\nReturns the value of each metric; NaN for a division by zero."},
    {"close", close_set, METH_NOARGS, "close($self, /)\n--\n\nCloses the counters."},
    {"__enter__", enter_set, METH_NOARGS},
    {"__exit__", exit_set, METH_VARARGS},
    {},
};

static PyGetSetDef properties[] = {
    {"events", get_events, .doc = "The names of the events, including those that the metrics use."},
    {"metrics", get_metrics, .doc = "The names of the metrics."},
    {},
};

static PyType_Spec spec = {
    "pmcapi.EventSet", sizeof(struct event_set), 0, Py_TPFLAGS_DEFAULT | Py_TPFLAGS_IMMUTABLETYPE,
    (PyType_Slot[]){
        {Py_tp_doc,
         "EventSet(events=(), *, metrics=(), scope=None, component=None, multiplex=False)\n--\n\n"
         "Events that are counted together. A `with` statement starts and stops the set."},
        {Py_tp_new, create_event_set},
        {Py_tp_dealloc, destroy_event_set},
        {Py_tp_methods, methods},
        {Py_tp_getset, properties},
        {}}};

bool add_event_set_api(PyObject *module)
{
    return add_type(module, &spec);
}
