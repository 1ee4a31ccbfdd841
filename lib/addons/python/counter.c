/* Counter: the program's own counters. */
#include "module.h"

#include "util/compiler.h"

struct counter_object {
    PyObject base;
    pmc_counter *counter;
    char name[PMC_COUNTER_MAX_NAME + 1];
};

static PyObject *create_counter(PyTypeObject *type, PyObject *arguments, PyObject *keywords)
{
    struct pmc_counter_opts opts = {.size = sizeof opts};
    pmc_counter *counter;
    const char *name;

    if (!PyArg_ParseTupleAndKeywords(arguments, keywords, "s|$ss:Counter",
                                     (char *[]){"name", "unit", "description", nullptr}, &name,
                                     &opts.unit, &opts.description))
        return nullptr;
    int result = pmc_counter_create(&counter, name, &opts);
    if (result)
        return raise_last_error(result);

    struct counter_object *self = (struct counter_object *)PyType_GenericAlloc(type, 0);
    if (self) {
        self->counter = counter;
        snprintf(self->name, sizeof self->name, "%s", name);
    }
    return (PyObject *)self;
}

static PyObject *add_to_counter(PyObject *self, PyObject *const *arguments, Py_ssize_t count)
{
    if (unlikely(count > 1))
        return PyErr_Format(PyExc_TypeError, "Counter.add: expected at most 1 argument, got %zd",
                            count);
    long long n = count ? PyLong_AsLongLong(arguments[0]) : 1;
    if (unlikely(n < 0))
        return PyErr_Occurred() ? nullptr
                                : PyErr_Format(PyExc_ValueError,
                                               "Counter.add: argument 'n' is negative: %lld", n);
    pmc_counter_add(((struct counter_object *)self)->counter, (uint64_t)n);
    Py_RETURN_NONE;
}

static PyObject *get_event_name(PyObject *self, void *)
{
    return PyUnicode_FromFormat("app::%s", ((struct counter_object *)self)->name);
}

static PyMethodDef methods[] = {
    {"add", (void *)add_to_counter, METH_FASTCALL,
     "add($self, n=1, /)\n--\n\nAdds `n` to the calling thread's count."},
    {},
};

static PyGetSetDef properties[] = {
    {"event", get_event_name, .doc = "The name of the counter's event, app::NAME."},
    {},
};

static PyType_Spec spec = {
    "pmcapi.Counter", sizeof(struct counter_object), 0,
    Py_TPFLAGS_DEFAULT | Py_TPFLAGS_IMMUTABLETYPE,
    (PyType_Slot[]){{Py_tp_doc, "Counter(name, *, unit='count', description='')\n--\n\n"
                                "A counter that the program adds to, and the event app::NAME."},
                    {Py_tp_new, create_counter},
                    {Py_tp_methods, methods},
                    {Py_tp_getset, properties},
                    {}}};

bool add_counter_api(PyObject *module)
{
    return add_type(module, &spec);
}
