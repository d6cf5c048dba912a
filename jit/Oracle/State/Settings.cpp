#include "Settings.h"

#include <cfenv>
#include <clocale>
#include <csignal>

#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

namespace pvjit::oracle {
namespace {

/// A module that has not been imported has not been changed.
constexpr std::pair<const char *, const char *> getters[] = {
    {"sys", "getrecursionlimit"},
    {"sys", "getswitchinterval"},
    {"sys", "get_int_max_str_digits"},
    {"sys", "get_coroutine_origin_tracking_depth"},
    {"sys", "get_asyncgen_hooks"},
    {"sys", "getdlopenflags"},
    {"sys", "gettrace"},
    {"sys", "getprofile"},
    {"gc", "isenabled"},
    {"gc", "get_threshold"},
    {"gc", "get_debug"},
    {"posix", "getcwd"},
    {"atexit", "_ncallbacks"},
    {"_csv", "field_size_limit"},
    {"_csv", "list_dialects"},
    {"_socket", "getdefaulttimeout"},
    {"numpy", "geterr"},
    {"numpy", "getbufsize"},
    {"numpy", "geterrcall"}};

void set(const Ref &dict, const std::string &name, const Ref &value) {
  if (value)
    PyDict_SetItemString(dict.get(), name.c_str(), value.get());
  PyErr_Clear();
}

/// Sorted by name, since a context's own order follows addresses.
Ref contextVariables() {
  Ref pairs = Ref::steal(PyMapping_Items(Ref::steal(PyContext_CopyCurrent()).get()));
  std::multimap<std::string, PyObject *> sorted;
  for (Py_ssize_t index = 0; pairs && index < PyList_GET_SIZE(pairs.get()); ++index) {
    PyObject *pair = PyList_GET_ITEM(pairs.get(), index);
    // NumPy's capsule is covered by its getters.
    if (!PyCapsule_CheckExact(PyTuple_GET_ITEM(pair, 1)))
      sorted.emplace(textOf(Ref::borrow(PyTuple_GET_ITEM(pair, 0)).attribute("name").get()), pair);
  }
  Ref list = Ref::steal(PyList_New(0));
  for (const auto &[name, pair] : sorted)
    PyList_Append(list.get(), pair);
  return list;
}

template <typename Read>
Ref listOf(int first, int end, Read read) {
  Ref list = Ref::steal(PyList_New(0));
  for (int index = first; index < end; ++index)
    if (Ref item = read(index))
      PyList_Append(list.get(), item.get());
  return list;
}

} // namespace

Ref readSettings() {
  Ref settings = Ref::steal(PyDict_New());
  for (auto [module, getter] : getters)
    set(settings, std::string(module) + "." + getter + "()",
        Ref::borrow(PyDict_GetItemString(PyImport_GetModuleDict(), module)).attribute(getter)());
  set(settings, "context variables", contextVariables());
  Ref getSignal = importModule("_signal").attribute("getsignal");
  set(settings, "signal handlers", listOf(1, SIGRTMIN, [&](int number) {
        return getSignal(Ref::steal(PyLong_FromLong(number)));
      }));
  set(settings, "resource limits", listOf(0, RLIM_NLIMITS, [](int resource) {
        rlimit limit{};
        getrlimit(resource, &limit);
        return Ref::steal(Py_BuildValue("kk", limit.rlim_cur, limit.rlim_max));
      }));
  int variables = 0;
  while (environ && environ[variables])
    ++variables;
  set(settings, "environment", listOf(0, variables, [](int at) { return toStr(environ[at]); }));
  mode_t mask = umask(0);
  umask(mask);
  set(settings, "umask", Ref::steal(PyLong_FromLong(mask)));
  set(settings, "locale", toStr(std::setlocale(LC_ALL, nullptr)));
  set(settings, "rounding mode", Ref::steal(PyLong_FromLong(std::fegetround())));
  return settings;
}

} // namespace pvjit::oracle
