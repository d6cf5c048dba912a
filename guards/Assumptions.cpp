#include "pvjit/Guards/Assumptions.h"
#include "pvjit/Guards/EntryGuard.h"

#include "pvjit/Runtime/CPython/CPython.h"
#include "pvjit/Runtime/Helpers/Primitives.h"
#include "pvjit/Runtime/NumPy/NumPy.h"

#include "llvm/ADT/SetVector.h"

#include <cstring>

namespace pvjit {
namespace {

PyTypeObject *asClass(PyObject *object) { return reinterpret_cast<PyTypeObject *>(object); }

PyObject *memberAfter(PyTypeObject *type, PyObject *after, PyObject *name) {
  llvm::ArrayRef<PyObject *> order(PySequence_Fast_ITEMS(type->tp_mro),
                                   PyTuple_GET_SIZE(type->tp_mro));
  order = order.drop_until([&](PyObject *each) { return each == after; });
  for (PyObject *base : order.drop_front(order.empty() ? 0 : 1)) {
    // A builtin class keeps its dict elsewhere, and is followed by few others.
    if (!PyType_HasFeature(asClass(base), Py_TPFLAGS_HEAPTYPE))
      return nullptr;
    if (PyObject *member = PyDict_GetItem(asClass(base)->tp_dict, name))
      return member;
  }
  return nullptr;
}

const Assumption lostObject{.source = {Source::Lost}, .name = "a function or class"};

Word wordAt(const void *address) {
  Word word = 0;
  std::memcpy(&word, address, sizeof word);
  return word;
}

/// Words of which one changes whenever the source does. Empty if there are none.
llvm::SmallVector<const void *, 2> stampsOf(const Source &source) {
  auto versionOf = [](PyObject *dict) -> const void * { return cpython::dictVersionAddress(dict); };
  auto *function = reinterpret_cast<PyFunctionObject *>(source.holder);
  switch (source.kind) {
  case Source::Global:
    return {versionOf(source.holder), versionOf(source.builtins)};
  case Source::Item:
    return {versionOf(source.holder)};
  case Source::Cell:
    return {&reinterpret_cast<PyCellObject *>(source.holder)->ob_ref};
  case Source::Code:
    return {&function->func_code};
  case Source::Class:
    return {&source.holder->ob_type};
  case Source::Monitored:
    return cpython::monitoringWordsOf(source.holder);
  case Source::SharedKey:
    return {pvjitKeyCount(reinterpret_cast<PyHeapTypeObject *>(source.holder)->ht_cached_keys)};
  case Source::Ancestry:
  case Source::Member:
    // A class has no tag after a change, until it is next looked into, and may run out of them.
    if (asClass(source.holder)->tp_version_tag != 0)
      return {&asClass(source.holder)->tp_version_tag};
    break;
  case Source::Lost:
  case Source::RootCell:
  case Source::Default:
  case Source::TupleItem:
  case Source::Wrapped:
    break;
  }
  return {};
}

} // namespace

PyObject *Source::read(PyObject *rootFunction) const {
  switch (kind) {
  case Global:
  case Item: {
    PyObject *value = PyDict_GetItem(holder, key);
    return value || kind == Item ? value : PyDict_GetItem(builtins, key);
  }
  case Cell:
    return PyCell_GET(holder);
  case RootCell:
    return PyCell_GET(PyTuple_GET_ITEM(PyFunction_GET_CLOSURE(rootFunction), index));
  case Code:
    return PyFunction_GET_CODE(holder);
  case Lost:
    break;
  case Default:
    return defaultOf(holder, key, index);
  case Class:
    return reinterpret_cast<PyObject *>(Py_TYPE(holder));
  case TupleItem:
    return index < PyTuple_GET_SIZE(holder) ? PyTuple_GET_ITEM(holder, index) : nullptr;
  case Wrapped:
    return cpython::wrappedBy(holder, index != 0);
  case Monitored:
    return cpython::isMonitored(holder) ? Py_True : nullptr;
  case Member:
    return builtins ? memberAfter(asClass(holder), builtins, key)
                    : _PyType_Lookup(asClass(holder), key);
  case SharedKey:
    return pvjitIndexOfKey(reinterpret_cast<PyHeapTypeObject *>(holder)->ht_cached_keys, key) < 0
               ? nullptr
               : key;
  case Ancestry:
    return PyType_IsSubtype(asClass(holder), asClass(key)) != 0 ? key : nullptr;
  }
  return nullptr;
}

PyObject *Assumption::current(PyObject *rootFunction) const {
  if (source.kind != Source::Global && source.kind != Source::Item)
    return source.read(rootFunction);
  std::pair versions(cpython::dictVersion(source.holder),
                     source.builtins ? cpython::dictVersion(source.builtins) : 0);
  if (versions != std::exchange(seenVersions, versions))
    seenValue = source.read(rootFunction);
  return seenValue;
}

bool Assumptions::stampsHold() const {
  // In order, since a change may have freed what a later stamp is in.
  for (auto [address, word] : stamps)
    if (wordAt(address) != word)
      return false;
  return unstamped.has_value();
}

const Assumption *Assumptions::firstFailure(PyObject *rootFunction) const {
  for (const Assumption &entry : entries)
    if (entry.isFixed && !entry.accepts(entry.current(rootFunction)))
      return &entry;
  return nullptr;
}

const Assumption *Assumptions::checkFixed(PyObject *rootFunction) const {
  if (const Assumption *failed = firstFailure(rootFunction))
    return failed;
  // The stamps can stay at their addresses, unless a class has lost or gained its version tag, or a
  // code object its monitoring data.
  bool areUnsteady = llvm::any_of(entries, [&](const Assumption &entry) {
    const Source &source = entry.source;
    if (source.kind == Source::Monitored)
      return !llvm::is_contained(llvm::make_first_range(stamps), stampsOf(source).front());
    return (source.kind == Source::Member || source.kind == Source::Ancestry) &&
           asClass(source.holder)->tp_version_tag == 0;
  });
  if (!std::exchange(wereUnsteady, areUnsteady) && !areUnsteady && unstamped) {
    for (auto &[address, word] : stamps)
      word = wordAt(address);
    return nullptr;
  }
  stamps.clear();
  unstamped.emplace();
  for (auto [index, entry] : llvm::enumerate(entries)) {
    llvm::SmallVector<const void *, 2> addresses = stampsOf(entry.source);
    if (!entry.isFixed || addresses.empty())
      unstamped->push_back(index);
    for (const void *address : entry.isFixed ? addresses : decltype(addresses)())
      if (!llvm::is_contained(llvm::make_first_range(stamps), address))
        stamps.emplace_back(address, wordAt(address));
  }
  return nullptr;
}

const Assumption *Assumptions::capture(PyObject *rootFunction, Unboxer &unboxer,
                                       CapturedObjects &captured) const {
  captured.clear();
  if (holdings.haveLostOne())
    return &lostObject;
  if (const Assumption *failed = stampsHold() ? nullptr : checkFixed(rootFunction))
    return failed;
  for (unsigned index : *unstamped) {
    const Assumption &entry = entries[index];
    PyObject *value = entry.current(rootFunction);
    if (entry.isFixed ? !entry.accepts(value) : !unboxer.unbox(entry.type, value))
      return &entry;
    if (!entry.isFixed)
      captured.push_back(Ref::borrow(value));
  }
  return nullptr;
}

const Assumption *Assumptions::recheck(PyObject *rootFunction,
                                       const CapturedObjects &captured) const {
  if (holdings.haveLostOne())
    return &lostObject;
  if (const Assumption *failed = stampsHold() ? nullptr : checkFixed(rootFunction))
    return failed;
  const Ref *next = captured.begin();
  for (unsigned index : *unstamped)
    if (const Assumption &entry = entries[index];
        entry.isFixed ? !entry.accepts(entry.current(rootFunction))
                      : entry.current(rootFunction) != (next++)->get())
      return &entry;
  return nullptr;
}

std::optional<std::vector<const void *>> Assumptions::watchedWords(PyObject *rootFunction,
                                                                   std::vector<Ref> &owners) const {
  llvm::SetVector<const void *, std::vector<const void *>> words;
  for (const Assumption &entry : entries) {
    Source source = entry.source;
    if (source.kind == Source::RootCell)
      source = {Source::Cell, PyTuple_GET_ITEM(PyFunction_GET_CLOSURE(rootFunction), source.index)};
    llvm::SmallVector<const void *, 2> own = stampsOf(source);
    if (source.kind == Source::Default)
      own = watchDefaults(source.holder, owners);
    if (own.empty() && source.kind != Source::TupleItem)
      return std::nullopt;
    words.insert_range(own);
    owners.push_back(Ref::borrow(source.holder));
    if (entry.isFixed)
      owners.push_back(Ref::borrow(entry.expected));
  }
  return words.takeVector();
}

llvm::SmallVector<const void *, 2> watchDefaults(PyObject *function, std::vector<Ref> &owners) {
  auto *own = reinterpret_cast<PyFunctionObject *>(function);
  llvm::SmallVector<const void *, 2> words = {static_cast<const void *>(&own->func_defaults),
                                              static_cast<const void *>(&own->func_kwdefaults)};
  if (own->func_kwdefaults)
    words.push_back(cpython::dictVersionAddress(own->func_kwdefaults));
  for (PyObject *owner : {own->func_defaults, own->func_kwdefaults})
    owners.push_back(Ref::borrow(owner));
  return words;
}

bool Assumptions::warningsAreAsAssumed() const {
  return !omitsWarnings || (omitsWarnings == numpy::mayOmitWarnings() &&
                            (!callsSpecialFunctions || numpy::specialFunctionsAreQuiet()));
}

} // namespace pvjit
