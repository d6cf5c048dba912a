// Snapshots of objects whose types are written in C. One that none of these ways can read is
// opaque.
#include "Photographer.h"

#include "llvm/ADT/DenseSet.h"
#include "llvm/ADT/StringExtras.h"

#include <fmt/format.h>

#include <dlfcn.h>
#include <sys/mman.h>
#include <unistd.h>

namespace pvjit::oracle {
namespace {

/// For types that cannot be pickled, or only by name: the attributes and methods that give all of
/// their state. The first row that starts a type's name is for that type.
constexpr std::pair<llvm::StringLiteral, llvm::StringLiteral> readings[] = {
    {"_random.Random", "getstate()"},
    {"_hashlib.HASHXOF", ""},
    {"_hashlib.H", "name digest()"},
    {"_blake2.", "name digest()"},
    {"_md5.", "name digest()"},
    {"_sha1.", "name digest()"},
    {"_sha2", "name digest()"},
    {"_sha3.sha3", "name digest()"},
    {"_sha512.", "name digest()"},
    {"_thread.lock", "locked()"},
    {"_thread.RLock", "_is_owned()"},
    {"_thread._local", "__dict__"},
    {"_contextvars.ContextVar", "name"},
    {"getset_descriptor", "__qualname__"},
    {"_struct.Struct", "format"},
    {"re.Pattern", "pattern flags"},
    {"re.Match", "re string regs pos endpos"},
    {"mmap.mmap", "tell()"},
    {"_io.BytesIO", "getvalue() tell()"},
    {"functools._lru_cache_wrapper", "cache_info()"},
    {"numpy.ufunc", "__name__"},
    {"numpy.flatiter", "base index"},
};

void *asPointer(uintptr_t word) {
  return reinterpret_cast<void *>(word); // NOLINT(performance-no-int-to-ptr)
}

bool isAddress(uintptr_t word) {
  unsigned char isResident = 0;
  return mincore(asPointer(word - (word % getpagesize())), 1, &isResident) == 0;
}

bool isInLibrary(uintptr_t address) {
  Dl_info library;
  return dladdr(asPointer(address), &library) != 0;
}

} // namespace

/// What a file holds is outside the process. Flushing it shows the sandbox what was written.
void Photographer::addFile(Snapshot &snapshot, PyObject *object) {
  Ref file = Ref::borrow(object);
  if (file.attribute("closed").get() != Py_False) {
    snapshot.text = "closed";
    return;
  }
  Ref descriptor = file.attribute("fileno")();
  PyErr_Clear();
  bool isOfOutput = descriptor && PyLong_AsLong(descriptor.get()) <= STDERR_FILENO;
  if (!census) {
    snapshot.clarity = descriptor && !isOfOutput ? Clarity::Opaque : Clarity::Exact;
  } else {
    file.attribute("flush")();
    PyErr_Clear();
    Ref mode = file.attribute("mode");
    PyErr_Clear();
    // The end of a file for appending moves with each run.
    if (!isOfOutput && !(mode && llvm::StringRef(textOf(mode.get())).contains('a')))
      add(snapshot, ".tell()", file.attribute("tell")().get());
  }
  for (const char *inner : {"buffer", "raw"})
    if (PyObject_HasAttrString(object, inner) != 0)
      addAttribute(snapshot, object, inner);
}

void Photographer::addExtension(Snapshot &snapshot, PyObject *object) {
  PyTypeObject *base = nativeBaseOf(Py_TYPE(object));
  bool isRead = addExportedMemory(snapshot, object);
  isRead |= addReadings(snapshot, object);
  if (!isRead && !addPickled(snapshot, object, base) && !addFields(snapshot, object))
    snapshot.clarity = Clarity::Opaque;
  if (PyExceptionInstance_Check(object))
    addException(snapshot, object);
}

bool Photographer::addReadings(Snapshot &snapshot, PyObject *object) {
  PyTypeObject *base = nativeBaseOf(Py_TYPE(object));
  llvm::StringRef type = base->tp_name;
  const auto *row =
      llvm::find_if(readings, [&](const auto &each) { return type.starts_with(each.first); });
  if (row == std::end(readings) || row->second.empty())
    return false;
  for (llvm::StringRef reading : llvm::split(row->second, ' ')) {
    llvm::StringRef name = reading;
    // The base's own method, which a subclass cannot have replaced.
    Ref value = name.consume_back("()")
                    ? Ref::borrow(base).attribute(name.str().c_str())(Ref::borrow(object))
                    : Ref::borrow(object).attribute(name.str().c_str());
    add(snapshot, "." + reading.str(), value.get());
  }
  // An LRU cache, and what `np.frompyfunc` makes, also hold objects that no attribute gives.
  if (type.starts_with("functools.") ||
      llvm::StringRef(snapshot.children.back().text).ends_with("(vectorized)'")) {
    Ref entries = Ref::steal(PyList_New(0));
    traverse(object, base, [&](PyObject *referent) { PyList_Append(entries.get(), referent); });
    add(snapshot, ".<entries>", entries.get());
  }
  return true;
}

bool Photographer::addPickled(Snapshot &snapshot, PyObject *object, PyTypeObject *type) {
  llvm::StringRef name = picklingMethodOf(type);
  Ref method = name.empty() ? Ref() : Ref::borrow(type).attribute(name.str().c_str());
  Ref pickled = name == "__reduce_ex__"
                    ? method(Ref::borrow(object), Ref::steal(PyLong_FromLong(4)))
                    : method(Ref::borrow(object));
  PyErr_Clear();
  if (!pickled)
    return false;
  if (name == "__getstate__" || !PyTuple_Check(pickled.get())) {
    add(snapshot, "<state>", pickled.get());
    return true;
  }
  const char *labels[] = {"<maker>", "<arguments>", "<state>", "<items>", "<entries>"};
  for (Py_ssize_t index = 0;
       index < std::min<Py_ssize_t>(PyTuple_GET_SIZE(pickled.get()), std::size(labels)); ++index) {
    Ref part = Ref::borrow(PyTuple_GET_ITEM(pickled.get(), index));
    if (index >= 3 && part.get() != Py_None)
      part = Ref::steal(PySequence_Tuple(part.get()));
    if (part.get() != Py_None)
      add(snapshot, labels[index], part.get());
  }
  return true;
}

/// A structure that points to nothing but objects and code is itself the whole of the state.
bool Photographer::addFields(Snapshot &snapshot, PyObject *object) {
  PyTypeObject *base = nativeBaseOf(Py_TYPE(object));
  llvm::DenseSet<void *> referents;
  traverse(object, base, [&](PyObject *referent) { referents.insert(referent); });
  std::vector<Ref> objects;
  // Some may be padding.
  Snapshot numbers{.label = ".<numbers>", .clarity = Clarity::Incidental};
  bool isWhole = base->tp_itemsize == 0 && !PyCapsule_CheckExact(object);
  forEachField(object, [&](uintptr_t word) {
    auto *pointer = static_cast<PyObject *>(asPointer(word));
    if (!isAddress(word))
      numbers.text += fmt::format("{} ", word);
    else if (referents.contains(pointer) || (census && census->indexOf(pointer)))
      objects.push_back(Ref::borrow(pointer));
    else
      isWhole &= isInLibrary(word);
  });
  if (!isWhole)
    return false;
  for (auto [index, field] : llvm::enumerate(objects))
    add(snapshot, fmt::format(".<field {}>", index), field.get());
  snapshot.children.push_back(std::move(numbers));
  return true;
}

} // namespace pvjit::oracle
