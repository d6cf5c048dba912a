// An address names an object only while that lives, and holding every object would change when
// they die. So the census freezes the collector's objects: a new one at an old address is then told
// apart by being in a generation. Arrays report their death. Only the rest are held.
#include "Census.h"

#include "ArrayHeader.h"
#include "Oracle/OracleTuning.h"

#include "llvm/ADT/BitVector.h"
#include "llvm/ADT/DenseSet.h"
#include "llvm/Support/xxhash.h"

namespace pvjit::oracle {
namespace {

Census *current = nullptr;
freefunc freeArrayPlainly = nullptr;

uint64_t hashOf(const void *data, size_t size) {
  return llvm::xxh3_64bits({static_cast<const uint8_t *>(data), size});
}

/// For a small number or string, which is too common to be worth an entry.
std::optional<uint64_t> hashOfSmallValue(PyObject *object) {
  auto tagged = [&](const void *data, size_t size) {
    return hashOf(data, size) ^ reinterpret_cast<uintptr_t>(Py_TYPE(object));
  };
  if (PyFloat_CheckExact(object))
    return tagged(&reinterpret_cast<PyFloatObject *>(object)->ob_fval, sizeof(double));
  if (int overflow = 0; PyLong_CheckExact(object)) {
    long long value = PyLong_AsLongLongAndOverflow(object, &overflow);
    return overflow == 0 ? std::optional(tagged(&value, sizeof value)) : std::nullopt;
  }
  if (PyUnicode_CheckExact(object) && PyUnicode_GET_LENGTH(object) <= tuning::longestSmallValue)
    return tagged(PyUnicode_DATA(object), PyUnicode_GET_LENGTH(object) * PyUnicode_KIND(object)) +
           PyUnicode_KIND(object);
  if (PyBytes_CheckExact(object) && PyBytes_GET_SIZE(object) <= tuning::longestSmallValue)
    return tagged(PyBytes_AS_STRING(object), PyBytes_GET_SIZE(object));
  return std::nullopt;
}

} // namespace

Census::Census(std::vector<Root> itsRoots) : roots(std::move(itsRoots)) {
  current = this;
  // The program's own garbage is then not finalised here either.
  importModule("gc").attribute("freeze")();
  for (const Root &root : roots)
    enter(root.object.get(), none);
  for (uint32_t index = 0; index < entries.size(); ++index) {
    uint64_t fingerprint = fingerprintOf(
        entries[index].object, [&](PyObject *referent) { return enter(referent, index); });
    entries[index].fingerprint = fingerprint;
  }
}

Census::~Census() {
  if (current == this)
    current = nullptr;
}

uint32_t Census::enter(PyObject *object, uint32_t parent) {
  auto [found, isNew] = indices.try_emplace(object, uint32_t(entries.size()));
  if (!isNew)
    return found->second;
  PyTypeObject *type = Py_TYPE(object);
  bool isPlainArray = kindOfObject(object) == Kind::Array && !isWrittenInPython(type);
  if (isPlainArray && type->tp_free != freeArray)
    freeArrayPlainly = std::exchange(type->tp_free, freeArray);
  Watch watch = isPlainArray                         ? Watch::ReportsDeath
                : PyObject_GC_IsTracked(object) != 0 ? Watch::Frozen
                                                     : Watch::Held;
  entries.push_back({watch == Watch::Held ? Py_NewRef(object) : object, parent, watch});
  return found->second;
}

void Census::freeArray(void *array) {
  if (current)
    current->indices.erase(static_cast<PyObject *>(array));
  freeArrayPlainly(array);
}

Kind Census::kindOfObject(PyObject *object) {
  auto [found, isNew] = kinds.try_emplace(Py_TYPE(object));
  if (isNew) {
    // So that no other class can get its address.
    Py_INCREF(Py_TYPE(object));
    found->second = kindOf(Py_TYPE(object));
  }
  return found->second;
}

uint64_t Census::fingerprintOf(PyObject *object,
                               llvm::function_ref<uint64_t(PyObject *)> identify) {
  Kind kind = kindOfObject(object);
  words.clear();
  forEachReferent(object, kind, [&](PyObject *referent) {
    std::optional<uint64_t> value = hashOfSmallValue(referent);
    words.push_back(value ? *value : identify(referent));
  });
  if (kind == Kind::Array) {
    ArrayHeader array(object);
    words.insert(words.end(), {reinterpret_cast<uintptr_t>(array.data), array.isWritable});
    llvm::append_range(words, array.shape);
    llvm::append_range(words, array.strides);
    // A change shows in the owner. A root is the better name for it, though.
    std::optional<uint32_t> index = indexOf(object);
    if (!array.isViewOfArray() || (index && !parentOf(*index)))
      words.push_back(llvm::xxh3_64bits(array.memory()));
  } else if (kind == Kind::Class) {
    llvm::StringRef name = reinterpret_cast<PyTypeObject *>(object)->tp_name;
    words.push_back(hashOf(name.data(), name.size()));
  } else if (kind == Kind::Generator || kind == Kind::File || kind == Kind::Extension) {
    forEachField(object, [&](uintptr_t field) { words.push_back(field); });
    if (ExportedMemory memory(object);
        memory && memory.view.readonly == 0 && PyBuffer_IsContiguous(&memory.view, 'A') != 0)
      words.push_back(hashOf(memory.view.buf, memory.view.len));
  }
  return hashOf(words.data(), words.size() * sizeof(uint64_t));
}

void Census::forgetReusedAddresses() {
  Ref young = importModule("gc").attribute("get_objects")();
  for (Py_ssize_t at = 0; young && at < PyList_GET_SIZE(young.get()); ++at)
    if (auto found = indices.find(PyList_GET_ITEM(young.get(), at));
        found != indices.end() && entries[found->second].watch == Watch::Frozen)
      indices.erase(found);
}

std::vector<uint32_t> Census::findChanges(PyObject *outcome) {
  forgetReusedAddresses();
  llvm::BitVector survivors(entries.size());
  llvm::DenseSet<PyObject *> newcomers;
  std::vector<std::pair<PyObject *, uint32_t>> waiting;
  auto identify = [&](PyObject *object) -> uint64_t {
    uint32_t index = indexOf(object).value_or(none);
    // An object that is not the collector's may have taken the address of one that was.
    if (index != none && entries[index].watch == Watch::Frozen &&
        PyObject_GC_IsTracked(object) == 0)
      index = none;
    if (index == none ? newcomers.insert(object).second : !survivors.test(index))
      waiting.emplace_back(object, index);
    if (index != none)
      survivors.set(index);
    return index;
  };
  for (const Root &root : roots)
    identify(root.object.get());
  identify(outcome);

  std::vector<uint32_t> changed;
  while (!waiting.empty()) {
    auto [object, index] = waiting.back();
    waiting.pop_back();
    if (index != none) {
      if (fingerprintOf(object, identify) != entries[index].fingerprint)
        changed.push_back(index);
      continue;
    }
    forEachReferent(object, kindOfObject(object), [&](PyObject *referent) {
      if (!hashOfSmallValue(referent))
        identify(referent);
    });
  }
  for (auto [index, entry] : llvm::enumerate(entries))
    if (!survivors.test(index))
      indices.erase(entry.object);
  llvm::sort(changed);
  return changed;
}

std::optional<uint32_t> Census::indexOf(PyObject *object) const {
  auto found = indices.find(object);
  return found == indices.end() ? std::nullopt : std::optional(found->second);
}

PyObject *Census::objectAt(uint32_t index) const {
  return indices.contains(entries[index].object) ? entries[index].object : nullptr;
}

std::optional<uint32_t> Census::parentOf(uint32_t index) const {
  return entries[index].parent == none ? std::nullopt : std::optional(entries[index].parent);
}

} // namespace pvjit::oracle
