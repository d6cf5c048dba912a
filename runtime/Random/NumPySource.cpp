// NumPy declares these classes in Cython, and so has no header for them.
#include "NumPySource.h"

#include "NumPy/Api.h"

#include <cstring>
#include <dlfcn.h>

namespace pvjit::random {
namespace {

/// Of the first word after the header that passes the test, or 0.
size_t findWord(PyObject *object, llvm::function_ref<bool(size_t)> isWanted) {
  for (size_t offset = sizeof(PyObject);
       offset + sizeof(Word) <= size_t(Py_TYPE(object)->tp_basicsize); offset += sizeof(Word))
    if (isWanted(offset))
      return offset;
  return 0;
}

bool findFields(RandomSource kind, PyObject *source, SourceLayout &layout) {
  Ref generator = Ref::borrow(source).attribute("_bit_generator");
  // A subclass that is written in Python could run anything when it is asked.
  if (!generator || Py_TYPE(generator.get())->tp_dictoffset != 0)
    return false;
  Ref capsule = generator.attribute("capsule"), lock = generator.attribute("lock");
  void *bits = capsule && lock ? PyCapsule_GetPointer(capsule.get(), "BitGenerator") : nullptr;
  size_t owner = findWord(source, [&](size_t offset) {
    return fieldAt<PyObject *>(source, offset) == generator.get();
  });
  layout.bits = owner + sizeof(Word);
  layout.lock = findWord(
      source, [&](size_t offset) { return fieldAt<PyObject *>(source, offset) == lock.get(); });
  if (!bits || owner == 0 || layout.lock < layout.bits + sizeof(bitgen_t) + sizeof(LegacyState))
    return false;
  auto *own = &fieldAt<bitgen_t>(source, layout.bits);
  return std::memcmp(own, bits, sizeof(bitgen_t)) == 0 &&
         (kind == RandomSource::Generator || legacyStateOf(own).bits == own);
}

/// Each CPython has its own locks, so one is taken to see what changes.
bool findLockWord(PyTypeObject *type, SourceLayout &layout) {
  llvm::StringRef name = type->tp_name;
  const char *maker = name == "_thread.lock"    ? "allocate_lock"
                      : name == "_thread.RLock" ? "RLock"
                                                : nullptr;
  Ref lock = maker ? Ref::borrow(numpy::importedModule("_thread")).attribute(maker)() : Ref();
  if (!lock || !Py_IS_TYPE(lock.get(), type))
    return false;
  std::string before(reinterpret_cast<char *>(lock.get()), type->tp_basicsize);
  if (!lock.attribute("acquire")())
    return false;
  size_t word = findWord(lock.get(), [&](size_t offset) {
    return fieldAt<Word>(lock.get(), offset) != 0 &&
           before.find_first_not_of('\0', offset) >= offset + sizeof(Word);
  });
  if (!lock.attribute("release")() || word == 0 || fieldAt<Word>(lock.get(), word) != 0)
    return false;
  layout.lockType = type;
  layout.lockWord = word;
  return true;
}

/// A callback from ctypes or cffi, which may run Python code, is in no library.
bool isWrittenInC(double (*function)(void *)) {
  static auto &known = *new std::vector<double (*)(void *)>;
  Dl_info library{};
  if (!llvm::is_contained(known, function) &&
      dladdr(reinterpret_cast<void *>(function), &library) != 0)
    known.push_back(function);
  return llvm::is_contained(known, function);
}

} // namespace

std::array<SourceLayout, 2> sourceLayouts;

bool learnLayout(RandomSource kind, PyObject *source) {
  SourceLayout &layout = sourceLayouts[unsigned(kind)];
  if (!layout.type && Py_IS_TYPE(source, classOf(kind)) && findFields(kind, source, layout))
    layout.type = Py_TYPE(source);
  PyErr_Clear();
  if (!Py_IS_TYPE(source, layout.type))
    return false;
  PyTypeObject *lockType = Py_TYPE(fieldAt<PyObject *>(source, layout.lock));
  bool isLockKnown = lockType == layout.lockType || findLockWord(lockType, layout);
  PyErr_Clear();
  auto *nextDouble = fieldAt<bitgen_t>(source, layout.bits).next_double;
  if (!isLockKnown || !isWrittenInC(nextDouble))
    return false;
  layout.nextDouble = nextDouble;
  return true;
}

void *exportedFunction(const std::string &name) {
  static void *library = nullptr;
  if (PyObject *module = library ? nullptr : numpy::importedModule("numpy.random._generator")) {
    Ref file = Ref::steal(PyModule_GetFilenameObject(module));
    Ref path = Ref::steal(file ? PyUnicode_EncodeFSDefault(file.get()) : nullptr);
    PyErr_Clear();
    library = path ? dlopen(PyBytes_AS_STRING(path.get()), RTLD_LAZY | RTLD_NOLOAD) : nullptr;
  }
  return library ? dlsym(library, name.c_str()) : nullptr;
}

} // namespace pvjit::random
