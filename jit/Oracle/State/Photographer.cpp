#include "Photographer.h"

#include "Oracle/OracleTuning.h"

#include "pvjit/Jit/Python/JitFunction.h"

#include "llvm/ADT/STLExtras.h"
#include "llvm/Support/SaveAndRestore.h"
#include "llvm/Support/xxhash.h"

#include <fmt/format.h>

#include <cmath>

#include <structmember.h>

namespace pvjit::oracle {
namespace {

std::string integerText(PyObject *integer) {
  // Decimal has a length limit.
  Ref text = Ref::steal(PyNumber_ToBase(integer, 10));
  PyErr_Clear();
  return textOf((text ? text : Ref::steal(PyNumber_ToBase(integer, 16))).get());
}

void setDoubles(Snapshot &snapshot, const char *element, llvm::ArrayRef<double> parts) {
  snapshot.element = element;
  snapshot.bytes.assign(reinterpret_cast<const char *>(parts.data()),
                        parts.size() * sizeof(double));
}

void setAtom(Snapshot &snapshot, PyObject *object) {
  if (PyFloat_Check(object))
    setDoubles(snapshot, "f8", PyFloat_AS_DOUBLE(object));
  else if (PyComplex_Check(object))
    setDoubles(snapshot, "c16", {PyComplex_RealAsDouble(object), PyComplex_ImagAsDouble(object)});
  else if (PyLong_Check(object) && !PyBool_Check(object))
    snapshot.text = integerText(object);
  // A subclass may have a repr of its own.
  else if (Ref text = Ref::steal(nativeBaseOf(Py_TYPE(object))->tp_repr(object)))
    snapshot.text = textOf(text.get());
  else
    snapshot.clarity = Clarity::Opaque;
}

/// Whether one such object can stand for an equal one.
bool isValue(PyObject *object, Kind kind) {
  if (isWrittenInPython(Py_TYPE(object)))
    return false;
  return llvm::is_contained({Kind::Atom, Kind::Tuple, Kind::NumPyScalar, Kind::Code, Kind::Method,
                             Kind::BuiltinFunction, Kind::Internal},
                            kind) ||
         PyFrozenSet_CheckExact(object) || PySlice_Check(object) ||
         llvm::StringRef(Py_TYPE(object)->tp_name).starts_with("numpy.dtypes.");
}

/// Keeps a long path short, and still unlike any other.
std::string shortened(std::string path) {
  return path.size() <= tuning::longestPath
             ? std::move(path)
             : fmt::format("...{:016x}...{}", llvm::xxh3_64bits(path),
                           path.substr(path.size() - (tuning::longestPath / 2)));
}

bool isHashedByAddress(PyObject *object) {
  if (PyTuple_Check(object))
    return llvm::any_of(llvm::ArrayRef(PySequence_Fast_ITEMS(object), PyTuple_GET_SIZE(object)),
                        isHashedByAddress);
  return (PyFloat_Check(object) && std::isnan(PyFloat_AS_DOUBLE(object))) ||
         PyWeakref_CheckRef(object) ||
         (object != Py_None && Py_TYPE(object)->tp_hash == PyBaseObject_Type.tp_hash);
}

uint64_t digestOf(const Snapshot &snapshot) {
  uint64_t digest = llvm::xxh3_64bits(snapshot.type + snapshot.text + snapshot.bytes);
  for (const Snapshot &child : snapshot.children)
    digest = (digest * 31) + digestOf(child);
  return digest;
}

} // namespace

Snapshot Photographer::take(std::string label, PyObject *object) {
  return takeWhole(std::move(label), object, [&](Snapshot &whole) { describe(whole, object); });
}

Snapshot Photographer::takeContents(uint32_t index) {
  Ref object = Ref::borrow(census->objectAt(index));
  Snapshot snapshot = takeWhole(Census::tokenOf(index), object.get(), [&](Snapshot &whole) {
    addContents(whole, object.get(), kindOf(Py_TYPE(object.get())));
  });
  // It may be a cache inside an object that can say what its state is.
  for (std::optional<uint32_t> outer = index;
       snapshot.isPartlyOpaque() && (outer = census->parentOf(*outer));) {
    Ref holder = Ref::borrow(census->objectAt(*outer));
    if (!holder || llvm::is_contained({Kind::Class, Kind::Module, Kind::Function},
                                      kindOf(Py_TYPE(holder.get()))))
      break;
    if (!definesItsState(holder.get()))
      continue;
    Snapshot state = takeWhole(snapshot.label, object.get(), [&](Snapshot &whole) {
      bool isPickled = addPickled(whole, holder.get(), Py_TYPE(holder.get()));
      whole.clarity = isPickled ? Clarity::Incidental : Clarity::Opaque;
    });
    if (!state.isPartlyOpaque())
      return state;
  }
  return snapshot;
}

Snapshot Photographer::takeWhole(std::string label, PyObject *object,
                                 llvm::function_ref<void(Snapshot &)> fill) {
  PyErr_Clear();
  Snapshot snapshot{std::move(label), object ? Py_TYPE(object)->tp_name : "unreadable"};
  // A collection could run a finaliser that changes what is being read.
  int collectorWasOn = PyGC_Disable();
  path = snapshot.label;
  fill(snapshot);
  for (; !postponed.empty(); postponed.pop_front()) {
    Ref later = postponed.front().object;
    path = postponed.front().path;
    Snapshot part{"<at " + path + ">", Py_TYPE(later.get())->tp_name};
    addContents(part, later.get(), kindOf(Py_TYPE(later.get())));
    snapshot.children.push_back(std::move(part));
  }
  if (collectorWasOn != 0)
    PyGC_Enable();
  PyErr_Clear();
  return snapshot;
}

void Photographer::add(Snapshot &parent, std::string label, PyObject *object) {
  PyErr_Clear();
  Snapshot child{std::move(label), object ? Py_TYPE(object)->tp_name : "unreadable"};
  if (object && (PyFloat_CheckExact(object) || PyLong_CheckExact(object))) {
    setAtom(child, object);
  } else {
    llvm::SaveAndRestore longer(path, shortened(path + child.label));
    llvm::SaveAndRestore deeper(depth, depth + 1);
    describe(child, object);
  }
  parent.children.push_back(std::move(child));
  PyErr_Clear();
}

void Photographer::addAttribute(Snapshot &parent, PyObject *object, const char *name) {
  add(parent, std::string(".") + name, Ref::borrow(object).attribute(name).get());
}

void Photographer::describe(Snapshot &snapshot, PyObject *object) {
  if (!object) {
    snapshot.clarity = Clarity::Opaque;
    return;
  }
  Ref held = Ref::borrow(object);
  Kind kind = kindOf(Py_TYPE(object));
  if (!isValue(object, kind) && refer(snapshot, object))
    return;
  if (depth >= tuning::deepestSnapshot && kind != Kind::Atom)
    postponed.push_back({path, held});
  else
    addContents(snapshot, object, kind);
}

bool Photographer::refer(Snapshot &snapshot, PyObject *object) {
  if (std::optional<uint32_t> index = census ? census->indexOf(object) : std::nullopt) {
    snapshot.text = Census::tokenOf(*index);
    return true;
  }
  if (PyType_Check(object) ? !isNewClass(reinterpret_cast<PyTypeObject *>(object))
                           : PyModule_Check(object) && !census) {
    Ref name = Ref::borrow(object).attribute(PyType_Check(object) ? "__qualname__" : "__name__");
    snapshot.text = name ? textOf(name.get()) : "";
    return true;
  }
  auto [earlier, isNew] = visited.try_emplace(object, Visit{path, Ref::borrow(object)});
  if (!isNew)
    snapshot.text = "the same object as " + earlier->second.path;
  return !isNew;
}

void Photographer::addContents(Snapshot &snapshot, PyObject *object, Kind kind) {
  size_t visits = visited.size(), postponements = postponed.size();
  addNativePart(snapshot, object, kind);
  addInstancePart(snapshot, object, kind);
  if (!isWrittenInPython(Py_TYPE(object)))
    return;
  auto [defines, isNew] = classesThatDefineState.try_emplace(Py_TYPE(object));
  if (isNew)
    defines->second = definesItsState(object);
  if (!defines->second || !snapshot.isPartlyOpaque())
    return;
  while (visited.size() > visits)
    visited.pop_back();
  postponed.resize(postponements);
  snapshot = {snapshot.label, Py_TYPE(object)->tp_name};
  if (!addPickled(snapshot, object, Py_TYPE(object)))
    snapshot.clarity = Clarity::Opaque;
}

void Photographer::addNativePart(Snapshot &snapshot, PyObject *object, Kind kind) {
  switch (kind) {
  case Kind::Plain:
  case Kind::Module:
  case Kind::Internal:
    return;
  case Kind::Atom:
    return setAtom(snapshot, object);
  case Kind::Tuple:
  case Kind::List:
    return addItems(snapshot, object);
  case Kind::Dict:
    return addEntries(snapshot, object);
  case Kind::Set:
    return addMembers(snapshot, object);
  case Kind::Array:
  case Kind::NumPyScalar:
    return addArray(snapshot, object);
  case Kind::Class:
    return addClass(snapshot, reinterpret_cast<PyTypeObject *>(object));
  case Kind::Function:
    return addFunction(snapshot, object);
  case Kind::BuiltinFunction:
    snapshot.text = reinterpret_cast<PyCFunctionObject *>(object)->m_ml->ml_name;
    return addAttribute(snapshot, object, "__self__");
  case Kind::Method:
    addAttribute(snapshot, object, "__func__");
    return addAttribute(snapshot, object, "__self__");
  case Kind::Cell:
    if (PyObject *contents = PyCell_GET(object))
      add(snapshot, ".cell_contents", contents);
    return;
  case Kind::Code:
    return addCode(snapshot, reinterpret_cast<PyCodeObject *>(object));
  case Kind::Generator:
    return addGenerator(snapshot, object);
  case Kind::Frame:
    return addFrame(snapshot, object);
  case Kind::Traceback:
    return addTraceback(snapshot, object);
  case Kind::WeakReference:
    if (PyObject *callback = reinterpret_cast<PyWeakReference *>(object)->wr_callback)
      add(snapshot, ".__callback__", callback);
    return add(snapshot, "()", targetOf(object) ? targetOf(object) : Py_None);
  case Kind::File:
    return addFile(snapshot, object);
  case Kind::Extension:
    return addExtension(snapshot, object);
  }
}

/// Reads the object itself, since its own `__getstate__` or `__getattribute__` may hide something.
void Photographer::addInstancePart(Snapshot &snapshot, PyObject *object, Kind kind) {
  PyTypeObject *type = Py_TYPE(object);
  if (kind == Kind::Class || kind == Kind::Internal)
    return;
  if (isNewClass(type))
    add(snapshot, ".__class__", reinterpret_cast<PyObject *>(type));
  for (PyTypeObject *each = type; isWrittenInPython(each); each = each->tp_base)
    for (PyMemberDef *slot = each->tp_members; slot && slot->name; ++slot)
      if (Ref value = Ref::steal(PyMember_GetOne(reinterpret_cast<char *>(object), slot)))
        add(snapshot, std::string(".") + slot->name, value.get());
      else
        PyErr_Clear();
  if (type->tp_dictoffset == 0 && !PyType_HasFeature(type, Py_TPFLAGS_MANAGED_DICT))
    return;
  // The members of a jitted function are pvjit's.
  if (Ref attributes = Ref::steal(PyObject_GenericGetDict(object, nullptr));
      attributes && PyDict_GET_SIZE(attributes.get()) > 0 &&
      (census || kind != Kind::Function || !programOf(object)))
    add(snapshot, ".__dict__", attributes.get());
  PyErr_Clear();
}

void Photographer::addItems(Snapshot &snapshot, PyObject *sequence) {
  snapshot.children.reserve(PySequence_Fast_GET_SIZE(sequence));
  for (Py_ssize_t index = 0; index < PySequence_Fast_GET_SIZE(sequence); ++index)
    add(snapshot, fmt::format("[{}]", index), PySequence_Fast_GET_ITEM(sequence, index));
}

void Photographer::addEntries(Snapshot &snapshot, PyObject *dict) {
  std::vector<std::pair<Ref, Ref>> entries;
  PyObject *eachKey = nullptr, *eachValue = nullptr;
  for (Py_ssize_t at = 0; PyDict_Next(dict, &at, &eachKey, &eachValue) != 0;)
    if (!isWarningRegistry(eachKey))
      entries.emplace_back(Ref::borrow(eachKey), Ref::borrow(eachValue));
  for (auto [position, entry] : llvm::enumerate(entries)) {
    PyObject *key = entry.first.get();
    Ref text = Ref::steal(!isWrittenInPython(Py_TYPE(key)) && kindOf(Py_TYPE(key)) == Kind::Atom
                              ? PyObject_Repr(key)
                              : nullptr);
    if (text) {
      add(snapshot, "[" + textOf(text.get()) + "]", entry.second.get());
      snapshot.children.back().key = textOf(key);
      continue;
    }
    // Its repr may hold an address.
    add(snapshot, fmt::format("<key {}>", position), key);
    add(snapshot, fmt::format("<value {}>", position), entry.second.get());
  }
}

void Photographer::addMembers(Snapshot &snapshot, PyObject *set) {
  Ref members = Ref::steal(PySequence_List(Ref::steal(PySet_Type.tp_iter(set)).get()));
  llvm::MutableArrayRef items(PySequence_Fast_ITEMS(members.get()), PyList_GET_SIZE(members.get()));
  // The items' order then follows their addresses, so they are sorted by shallow snapshots.
  if (llvm::any_of(items, isHashedByAddress)) {
    if (isGlancing) {
      snapshot.text = std::to_string(items.size());
      return;
    }
    llvm::DenseMap<PyObject *, uint64_t> digests;
    for (PyObject *item : items) {
      Photographer glance(census);
      glance.depth = tuning::deepestSnapshot - tuning::glanceDepth;
      glance.isGlancing = true;
      Snapshot look;
      glance.add(look, "", item);
      digests[item] = digestOf(look);
    }
    llvm::sort(items, [&](PyObject *a, PyObject *b) { return digests[a] < digests[b]; });
    bool hasTies = std::ranges::adjacent_find(
                       items, {}, [&](PyObject *item) { return digests[item]; }) != items.end();
    snapshot.clarity = hasTies ? Clarity::Incidental : Clarity::Exact;
  }
  addItems(snapshot, members.get());
}

} // namespace pvjit::oracle
