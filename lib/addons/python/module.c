/* The module's entry point, its exception, and the conversions that its files share. */
#include "module.h"

#include "util/compiler.h"

static PyObject *error_type;

#define CODE_NAME(code) [-(code)] = #code
static const char *const code_names[] = {
    CODE_NAME(PMC_EINVAL),  CODE_NAME(PMC_ENOMEM),      CODE_NAME(PMC_ESTATE),
    CODE_NAME(PMC_ENAME),   CODE_NAME(PMC_EUNAVAIL),    CODE_NAME(PMC_EPERM),
    CODE_NAME(PMC_ENOFIT),  CODE_NAME(PMC_EBUSY),       CODE_NAME(PMC_EFILES),
    CODE_NAME(PMC_ESHARED), CODE_NAME(PMC_ENOTCOUNTED), CODE_NAME(PMC_EFORKED),
    CODE_NAME(PMC_ELIMIT),  CODE_NAME(PMC_ETARGET),     CODE_NAME(PMC_ESYSTEM),
};

PyObject *raise_error(int code, PyObject *message)
{
    size_t index = (size_t)-code < ARRAY_SIZE(code_names) ? (size_t)-code : -PMC_ESYSTEM;
    PyObject *error = PyObject_CallFunction(error_type, "N", message);
    PyObject *name = error ? PyUnicode_FromString(code_names[index]) : nullptr;

    if (name && PyObject_SetAttrString(error, "code", name) == 0)
        PyErr_SetObject(error_type, error);
    Py_XDECREF(name);
    Py_XDECREF(error);
    return nullptr;
}

PyObject *raise_last_error(int code)
{
    return raise_error(code, make_string(pmc_last_error()));
}

PyObject *convert_result(int result)
{
    return result ? raise_last_error(result) : Py_NewRef(Py_None);
}

PyObject *make_string(const char *string)
{
    return string ? PyUnicode_DecodeUTF8(string, (Py_ssize_t)strlen(string), "backslashreplace")
                  : Py_NewRef(Py_None);
}

PyObject *make_count(uint64_t value, enum pmc_status status)
{
    return status == PMC_NOT_COUNTED ? Py_NewRef(Py_None) : PyLong_FromUnsignedLongLong(value);
}

bool put_item(PyObject *dictionary, const char *key, PyObject *value)
{
    bool ok = value && PyDict_SetItemString(dictionary, key, value) == 0;

    Py_XDECREF(value);
    return ok;
}

bool append_item(PyObject *list, PyObject *value)
{
    bool ok = value && PyList_Append(list, value) == 0;

    Py_XDECREF(value);
    return ok;
}

PyObject *keep_if(bool ok, PyObject *object)
{
    if (ok)
        return object;
    Py_XDECREF(object);
    return nullptr;
}

PyTypeObject *add_type(PyObject *module, PyType_Spec *spec)
{
    PyObject *type = PyType_FromSpec(spec);
    bool ok = type && PyModule_AddType(module, (PyTypeObject *)type) == 0;

    Py_XDECREF(type);
    return ok ? (PyTypeObject *)type : nullptr;
}

void free_instance(PyObject *self)
{
    PyObject *type = (PyObject *)Py_TYPE(self);

    PyObject_Free(self);
    Py_DECREF(type);
}

static bool add_error_type(PyObject *module)
{
    error_type = PyErr_NewExceptionWithDoc(
        "pmcapi.Error",
        "A failure of libpmcapi. The message gives the cause and the fix, and `code` is the name "
        "of the C error code, such as \"PMC_ENAME\".",
        nullptr, nullptr);
    return PyModule_AddObjectRef(module, "Error", error_type) == 0;
}

PyMODINIT_FUNC PyInit__pmcapi(void);

PyMODINIT_FUNC PyInit__pmcapi(void)
{
    static PyModuleDef definition = {PyModuleDef_HEAD_INIT, .m_name = "pmcapi._pmcapi",
                                     .m_size = -1};
    PyObject *module = PyModule_Create(&definition);

    return keep_if(module && PyModule_AddStringConstant(module, "version", pmc_version()) == 0 &&
                       add_error_type(module) && add_counter_api(module) && add_event_api(module) &&
                       add_event_set_api(module) && add_region_api(module) &&
                       add_report_api(module),
                   module);
}
