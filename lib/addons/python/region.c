/* region(), and the other calls of the region layer. */
#include "module.h"

#include "util/compiler.h"

/* The cache is emptied at this size, which bounds the memory that generated names retain. */
constexpr Py_ssize_t MAX_CACHED_REGIONS = 4096;

enum marker_index { MARKER_ENTER, MARKER_EXIT, MARKER_COUNT };

/* The name of a region in UTF-8. The markers are bound to it and not to the Region, which would be
 * a reference cycle. */
struct region_name {
    PyVarObject base;
    char bytes[];
};

/* A Region has no state of a call, so threads and recursive calls can share it. */
struct region_object {
    PyObject base;
    PyObject *name;
    PyObject *markers[MARKER_COUNT];
};

/* The descriptor of Region.__enter__ or Region.__exit__. It returns the instance's bound marker,
 * whereas a method descriptor would allocate one in every `with` statement. */
struct marker_descriptor {
    PyObject base;
    enum marker_index index;
};

static PyTypeObject *name_type, *region_type;
static PyObject *region_cache; /* maps a name to its Region */

static PyObject *enter_region(PyObject *self, PyObject *const *, Py_ssize_t)
{
    int result = pmc_region_begin(((struct region_name *)self)->bytes);

    /* PMC_ESTATE means that the thread is paused, and then a region has no effect. */
    if (likely(result == 0) || result == PMC_ESTATE)
        Py_RETURN_NONE;
    raise_last_error(result);
    /* Python does not call __exit__ after this, but the library expects an end. */
    pmc_region_end(((struct region_name *)self)->bytes);
    return nullptr;
}

/* The library reports an end out of order on stderr and in the report. It is no exception, because
 * a generator may be finalised anywhere. */
static PyObject *exit_region(PyObject *self, PyObject *const *, Py_ssize_t)
{
    pmc_region_end(((struct region_name *)self)->bytes);
    Py_RETURN_NONE;
}

static PyMethodDef marker_methods[MARKER_COUNT] = {
    [MARKER_ENTER] = {"__enter__", (void *)enter_region, METH_FASTCALL},
    [MARKER_EXIT] = {"__exit__", (void *)exit_region, METH_FASTCALL},
};

static PyObject *get_marker(PyObject *self, PyObject *instance, PyObject *)
{
    if (unlikely(!instance))
        return Py_NewRef(self);
    if (unlikely(!Py_IS_TYPE(instance, region_type)))
        return PyErr_Format(PyExc_TypeError, "expected a pmcapi.Region, not %R", instance);
    return Py_NewRef(
        ((struct region_object *)instance)->markers[((struct marker_descriptor *)self)->index]);
}

/* contextlib.ExitStack calls type(region).__enter__(region). The markers use no other argument. */
static PyObject *call_marker(PyObject *self, PyObject *arguments, PyObject *)
{
    PyObject *instance = PyTuple_Size(arguments) ? PyTuple_GetItem(arguments, 0) : Py_None;
    PyObject *marker = get_marker(self, instance, nullptr);
    PyObject *result = marker ? PyObject_CallNoArgs(marker) : nullptr;

    Py_XDECREF(marker);
    return result;
}

/* `region` is None to name the region after `function`. */
static PyObject *decorate_function(PyObject *region, PyObject *function)
{
    PyObject *module = PyImport_ImportModule("pmcapi._decorator");
    PyObject *wrapper =
        module ? PyObject_CallMethod(module, "decorate_function", "OO", region, function) : nullptr;

    Py_XDECREF(module);
    return wrapper;
}

static PyObject *call_region(PyObject *self, PyObject *arguments, PyObject *keywords)
{
    PyObject *function;

    if (!PyArg_ParseTupleAndKeywords(arguments, keywords, "O:Region", (char *[]){"", nullptr},
                                     &function))
        return nullptr;
    return decorate_function(self, function);
}

static PyObject *format_region(PyObject *self)
{
    return PyUnicode_FromFormat("pmcapi.region(%R)", ((struct region_object *)self)->name);
}

static PyObject *get_region_name(PyObject *self, void *)
{
    return Py_NewRef(((struct region_object *)self)->name);
}

static void destroy_region(PyObject *self)
{
    struct region_object *region = (struct region_object *)self;

    Py_XDECREF(region->name);
    for (size_t i = 0; i < MARKER_COUNT; i++)
        Py_XDECREF(region->markers[i]);
    free_instance(self);
}

static PyObject *encode_name(PyObject *name)
{
    const char *bytes;

    if (!PyArg_Parse(name, "s:region", &bytes))
        return nullptr;
    size_t size = strlen(bytes) + 1;
    PyObject *encoded = PyType_GenericAlloc(name_type, (Py_ssize_t)size);
    if (encoded)
        memcpy(((struct region_name *)encoded)->bytes, bytes, size);
    return encoded;
}

[[gnu::noinline]] static PyObject *create_region(PyObject *name)
{
    PyObject *encoded = encode_name(name);
    PyObject *self = encoded ? PyType_GenericAlloc(region_type, 0) : nullptr;
    struct region_object *region = (struct region_object *)self;
    bool ok = region && (region->name = PyUnicode_FromObject(name));

    for (size_t i = 0; ok && i < MARKER_COUNT; i++)
        ok = (region->markers[i] = PyCFunction_NewEx(&marker_methods[i], encoded, nullptr));
    Py_XDECREF(encoded);
    if (ok && PyDict_Size(region_cache) >= MAX_CACHED_REGIONS)
        PyDict_Clear(region_cache);
    return keep_if(ok && PyDict_SetItem(region_cache, region->name, self) == 0, self);
}

static PyObject *get_region(PyObject *, PyObject *name)
{
    if (likely(PyUnicode_CheckExact(name))) {
        PyObject *region = PyDict_GetItemWithError(region_cache, name);
        return likely(region) ? Py_NewRef(region) : create_region(name);
    }
    return PyUnicode_Check(name) ? create_region(name) : decorate_function(Py_None, name);
}

static PyObject *configure_regions(PyObject *, PyObject *arguments)
{
    struct pmc_region_opts opts = {.size = sizeof opts};

    if (!PyArg_ParseTuple(arguments, "zz#d:configure", &opts.events, &opts.output, &(Py_ssize_t){},
                          &opts.interval))
        return nullptr;
    return convert_result(pmc_region_configure(&opts));
}

static PyObject *write_report(PyObject *, PyObject *arguments)
{
    const char *path = nullptr;

    if (!PyArg_ParseTuple(arguments, "|y:write_report", &path))
        return nullptr;
    PyThreadState *thread = PyEval_SaveThread();
    int result = pmc_region_write(path);
    PyEval_RestoreThread(thread);
    return convert_result(result);
}

/* Any query of the events starts the run, which passes its identity to child processes. */
static PyObject *start_run(PyObject *, PyObject *)
{
    pmc_region_event_count();
    Py_RETURN_NONE;
}

static PyObject *has_regions(PyObject *, PyObject *)
{
    return PyBool_FromLong(PyDict_Size(region_cache) > 0);
}

static PyObject *exit_with_report(PyObject *, PyObject *arguments, PyObject *keywords)
{
    int status;

    if (!PyArg_ParseTupleAndKeywords(arguments, keywords, "i:_exit", (char *[]){"status", nullptr},
                                     &status))
        return nullptr;
    quick_exit(status);
}

static PyMethodDef functions[] = {
    {"region", get_region, METH_O,
     "region(name, /)\n--\n\n"
     "Returns the region `name`, which is a context manager and a decorator.\n\n"
     "If `name` is a function, decorates it with a region of its qualified name."},
    {"configure_regions", configure_regions, METH_VARARGS},
    {"write_report", write_report, METH_VARARGS},
    {"start_run", start_run, METH_NOARGS},
    {"has_regions", has_regions, METH_NOARGS},
    {"quick_exit", (void *)exit_with_report, METH_VARARGS | METH_KEYWORDS,
     "quick_exit(status)\n--\n\nWrites the region report, and then exits as _exit() does."},
    {},
};

constexpr unsigned TYPE_FLAGS = Py_TPFLAGS_DEFAULT | Py_TPFLAGS_DISALLOW_INSTANTIATION;

static PyType_Spec name_spec = {"pmcapi._RegionName", sizeof(struct region_name), 1, TYPE_FLAGS,
                                (PyType_Slot[]){{}}};

static PyType_Spec descriptor_spec = {
    "pmcapi._RegionMarker", sizeof(struct marker_descriptor), 0, TYPE_FLAGS,
    (PyType_Slot[]){{Py_tp_descr_get, get_marker}, {Py_tp_call, call_marker}, {}}};

static PyType_Spec region_spec = {
    "pmcapi.Region", sizeof(struct region_object), 0, TYPE_FLAGS,
    (PyType_Slot[]){{Py_tp_doc, "The result of region(): a context manager and a decorator."},
                    {Py_tp_call, call_region},
                    {Py_tp_repr, format_region},
                    {Py_tp_getset, (PyGetSetDef[]){{"name", get_region_name}, {}}},
                    {Py_tp_dealloc, destroy_region},
                    {}}};

static bool add_marker_descriptor(PyTypeObject *descriptor_type, enum marker_index index)
{
    PyObject *descriptor = PyType_GenericAlloc(descriptor_type, 0);

    if (!descriptor)
        return false;
    ((struct marker_descriptor *)descriptor)->index = index;
    int result =
        PyObject_SetAttrString((PyObject *)region_type, marker_methods[index].ml_name, descriptor);
    Py_DECREF(descriptor);
    return result == 0;
}

bool add_region_api(PyObject *module)
{
    PyTypeObject *descriptor_type = add_type(module, &descriptor_spec);

    return descriptor_type && (name_type = add_type(module, &name_spec)) &&
           (region_type = add_type(module, &region_spec)) && (region_cache = PyDict_New()) &&
           add_marker_descriptor(descriptor_type, MARKER_ENTER) &&
           add_marker_descriptor(descriptor_type, MARKER_EXIT) &&
           PyModule_AddFunctions(module, functions) == 0;
}
