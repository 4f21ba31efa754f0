/* Opening and describing teams, and sorting on them. */
#include "team.h"

#include "interrupt.h"
#include "preload/offer_product.h"
#include "preload/spin.h"

#include <yoke/sort.h>

static const char capsule_name[] = "yoke.Team";

static void close_team(PyObject *capsule) {
    yoke_team *const team = team_of(capsule);
    PyThreadState *const thread = PyEval_SaveThread();
    yoke_close(team);
    PyEval_RestoreThread(thread);
}

yoke_team *team_of(PyObject *capsule) {
    return PyCapsule_GetPointer(capsule, capsule_name);
}

bool team_is_shared(PyObject *capsule) {
    return PyCapsule_GetDestructor(capsule) == NULL;
}

PyObject *team_raise(yoke_status status) {
    PyObject *const kind = status == YOKE_E_ARGUMENT ? PyExc_ValueError
                           : status == YOKE_E_MEMORY ? PyExc_MemoryError
                                                     : PyExc_RuntimeError;
    if (interrupt_raise() == 0)
        PyErr_Format(kind, "%s", yoke_last_error());
    return NULL;
}

static bool has_gpus(const yoke_team *team) {
    yoke_device_info first = {sizeof first};
    return yoke_device_query(team, 0, &first) == YOKE_OK && first.ordinal >= 0;
}

static PyObject *open_team(PyObject *module, PyObject *arguments) {
    (void)module;
    yoke_options options = YOKE_INIT(yoke_options, .devices = NULL);
    Py_ssize_t device_memory;
    int is_reproducible;
    if (!PyArg_ParseTuple(arguments, "znp", &options.devices, &device_memory, &is_reproducible))
        return NULL;
    if (device_memory < 0)
        return PyErr_Format(PyExc_ValueError, "device_memory is %zd; pass a number of bytes", device_memory);
    options.device_memory = (size_t)device_memory;
    options.flags = is_reproducible ? YOKE_REPRODUCIBLE : 0;
    yoke_team *team;
    PyThreadState *const thread = PyEval_SaveThread();
    const yoke_status status = yoke_open(&team, &options);
    if (status == YOKE_OK && has_gpus(team))
        yoke_dropin_shorten_spins();
    PyEval_RestoreThread(thread);
    if (status != YOKE_OK)
        return team_raise(status);
    PyObject *const capsule = PyCapsule_New(team, capsule_name, close_team);
    if (!capsule)
        yoke_close(team);
    return capsule;
}

static PyObject *shared_team(PyObject *module, PyObject *may_start) {
    (void)module;
    PyThreadState *const thread = PyEval_SaveThread();
    yoke_team *const team = yoke_dropin_team(may_start == Py_True);
    PyEval_RestoreThread(thread);
    return team ? PyCapsule_New(team, capsule_name, NULL) : Py_NewRef(Py_None);
}

static PyObject *describe(const yoke_team *team, int32_t device) {
    yoke_device_info info = {sizeof info};
    PyThreadState *const thread = PyEval_SaveThread();
    const yoke_status status = yoke_device_query(team, device, &info);
    PyEval_RestoreThread(thread);
    return status != YOKE_OK ? team_raise(status)
                             : Py_BuildValue("sisnn", info.name, info.ordinal, info.uuid, (Py_ssize_t)info.memory_total,
                                             (Py_ssize_t)info.memory_free);
}

static PyObject *describe_devices(PyObject *module, PyObject *capsule) {
    (void)module;
    const yoke_team *const team = team_of(capsule);
    PyObject *list = team ? PyList_New(yoke_device_count(team)) : NULL;
    for (int32_t i = 0; list && i < yoke_device_count(team); i++) {
        PyObject *const device = describe(team, i);
        if (!device || PyList_SetItem(list, i, device) < 0)
            Py_CLEAR(list);
    }
    return list;
}

/* ---- sorting ---- */

static int32_t key_type_of(PyArrayObject *keys) {
    const bool is_wide = PyArray_ITEMSIZE(keys) == 8;
    if (!is_wide && PyArray_ITEMSIZE(keys) != 4)
        return 0;
    return PyArray_ISFLOAT(keys)      ? (is_wide ? YOKE_F64 : YOKE_F32)
           : PyArray_ISSIGNED(keys)   ? (is_wide ? YOKE_I64 : YOKE_I32)
           : PyArray_ISUNSIGNED(keys) ? (is_wide ? YOKE_U64 : YOKE_U32)
                                      : 0;
}

static bool is_sortable(PyObject *array, npy_intp count) {
    return PyArray_Check(array) && PyArray_ISCARRAY((PyArrayObject *)array) &&
           PyArray_SIZE((PyArrayObject *)array) == count;
}

static PyObject *sort(PyObject *module, PyObject *arguments) {
    (void)module;
    PyObject *capsule, *values = NULL;
    PyArrayObject *keys;
    if (numpy_load() < 0 || !PyArg_ParseTuple(arguments, "OO!|O", &capsule, &PyArray_Type, &keys, &values))
        return NULL;
    yoke_team *const team = team_of(capsule);
    const npy_intp count = PyArray_SIZE(keys);
    if (!team)
        return NULL;
    if (!is_sortable((PyObject *)keys, count) || (values && !is_sortable(values, count)))
        return PyErr_Format(PyExc_ValueError, "the arrays must be contiguous, writeable and of one size");
    PyArrayObject *const carried = (PyArrayObject *)values;
    PyThreadState *const thread = PyEval_SaveThread();
    (void)interrupt_begin();
    const yoke_status status = carried
                                   ? yoke_sort_pairs(team, key_type_of(keys), PyArray_DATA(keys), PyArray_DATA(carried),
                                                     (size_t)PyArray_ITEMSIZE(carried), (size_t)count, 0)
                                   : yoke_sort(team, key_type_of(keys), PyArray_DATA(keys), (size_t)count, 0);
    interrupt_end();
    PyEval_RestoreThread(thread);
    return status == YOKE_OK ? Py_NewRef(Py_None) : team_raise(status);
}

int team_add(PyObject *module) {
    static PyMethodDef functions[] = {{"open_team", open_team, METH_VARARGS},
                                      {"shared_team", shared_team, METH_O},
                                      {"describe_devices", describe_devices, METH_O},
                                      {"sort", sort, METH_VARARGS},
                                      {NULL}};
    return PyModule_AddFunctions(module, functions);
}
