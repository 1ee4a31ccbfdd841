/* The extension module pmcapi._pmcapi. It uses only the stable ABI of Python 3.11. */
#ifndef PMC_LIB_ADDONS_PYTHON_MODULE_H
#define PMC_LIB_ADDONS_PYTHON_MODULE_H

#define Py_LIMITED_API 0x030B0000
#define PY_SSIZE_T_CLEAN
#include <Python.h>

#include <pmcapi.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* Each adds the types and functions of its file to `module`. False if an exception is set. */
[[nodiscard]] bool add_counter_api(PyObject *module);
[[nodiscard]] bool add_event_api(PyObject *module);
[[nodiscard]] bool add_event_set_api(PyObject *module);
[[nodiscard]] bool add_region_api(PyObject *module);
[[nodiscard]] bool add_report_api(PyObject *module);

/* These set pmcapi.Error and return nullptr. The first takes the message of pmc_last_error(). The
 * second consumes `message`, which is nullptr if an exception is already set. */
PyObject *raise_last_error(int code);
PyObject *raise_error(int code, PyObject *message);

/* Returns None if `result` is 0, and otherwise raises the last error. */
PyObject *convert_result(int result);

/* Bytes that are not UTF-8 become \xNN. Returns None for nullptr. */
PyObject *make_string(const char *string);

/* Returns None if `status` is PMC_NOT_COUNTED. */
PyObject *make_count(uint64_t value, enum pmc_status status);

/* These consume `value`, which is nullptr if an exception is set. False if an exception is set. */
[[nodiscard]] bool put_item(PyObject *dictionary, const char *key, PyObject *value);
[[nodiscard]] bool append_item(PyObject *list, PyObject *value);

/* Returns `object` if `ok`. Otherwise releases it and returns nullptr. */
PyObject *keep_if(bool ok, PyObject *object);

/* Creates a type and adds it to `module`, which owns the result. */
PyTypeObject *add_type(PyObject *module, PyType_Spec *spec);

/* The last step of a tp_dealloc, for a type without garbage collection. */
void free_instance(PyObject *self);

#endif
