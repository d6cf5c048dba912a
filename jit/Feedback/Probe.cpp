#include "pvjit/Jit/Feedback/Probe.h"

#include "JitTuning.h"

#include "pvjit/Jit/Python/JitFunction.h"
#include "pvjit/Runtime/Helpers/Primitives.h"
#include "pvjit/Runtime/NumPy/NumPy.h"
#include "pvjit/Runtime/Random/Random.h"

namespace pvjit {
namespace {

bool isSmallInt(PyObject *object) {
  return PyLong_CheckExact(object) &&
         (cpython::smallInt(object) || _PyLong_NumBits(object) < smallIntBound.bits);
}

/// One that is defined once, and so is likely to be met again.
bool isLastingFunction(PyObject *object) {
  return PyFunction_Check(object) &&
         !llvm::StringRef(textOf(reinterpret_cast<PyFunctionObject *>(object)->func_qualname))
              .contains('<');
}

/// The function or descriptor from which a bound method was made, or null.
PyObject *methodOf(PyObject *bound) {
  if (PyMethod_Check(bound))
    return PyMethod_GET_FUNCTION(bound);
  auto *builtin = reinterpret_cast<PyCFunctionObject *>(bound);
  if (!PyCFunction_Check(bound) || !builtin->m_self || PyModule_Check(builtin->m_self))
    return nullptr;
  Ref name = Ref::steal(PyUnicode_InternFromString(builtin->m_ml->ml_name));
  PyObject *method = name ? _PyType_Lookup(Py_TYPE(builtin->m_self), name.get()) : nullptr;
  return method && Py_IS_TYPE(method, &PyMethodDescr_Type) &&
                 reinterpret_cast<PyMethodDescrObject *>(method)->d_method == builtin->m_ml
             ? method
             : nullptr;
}

/// The module that keeps these globals alive, or null.
PyObject *moduleOf(PyObject *globals) {
  PyObject *name = PyDict_GetItemString(globals, "__name__");
  PyObject *module =
      name && PyUnicode_CheckExact(name) ? PyDict_GetItem(PyImport_GetModuleDict(), name) : nullptr;
  return module && PyModule_Check(module) && PyModule_GetDict(module) == globals ? module : nullptr;
}

bool isFreeBuiltin(PyObject *object) {
  PyObject *self =
      PyCFunction_Check(object) ? reinterpret_cast<PyCFunctionObject *>(object)->m_self : nullptr;
  return (self && PyModule_Check(self)) || ownerOf(object) || numpy::isConstantObject(object) ||
         !random::builtinName(object).empty();
}

/// It runs no Python code.
std::string describeForeign(PyObject *object) {
  llvm::StringRef why = numpy::whyNotNative(object);
  if (why.empty())
    return std::string("of class ") + Py_TYPE(object)->tp_name;
  return why == "dtype" ? "an array of " + numpy::scalarNameOf(object)
                        : "an array that is " + why.str();
}

} // namespace

bool Probe::Seen::matches(PyObject *candidate) const {
  if (object && !anchor.get())
    return false;
  switch (kind) {
  case Sighting::Instance:
    return reinterpret_cast<PyObject *>(Py_TYPE(candidate)) == object;
  case Sighting::Identity:
    return candidate == object;
  case Sighting::Function:
    return pvjitIsLike(candidate, object);
  case Sighting::Method:
    return pvjitIsBound(candidate, object);
  case Sighting::Native:
    break;
  }
  if (type.kind == ValueType::Int && type.bound == smallIntBound)
    return isSmallInt(candidate);
  std::array<Word, 4> words; // NOLINT(cppcoreguidelines-pro-type-member-init)
  return type.kind == ValueType::Float ? PyFloat_CheckExact(candidate)
                                       : Unboxer(nullptr, words.data()).unbox(type, candidate);
}

Probe::Seen Probe::describe(PyObject *object, Program &program, PyObject *globals) {
  if (isSmallInt(object))
    return {Sighting::Native, ValueType::integer(smallIntBound)};
  // A tuple or a range stays the object that it is.
  if (ValueType type = PyTuple_Check(object) ? ValueType() : Classifier().classify(object);
      type.kind != ValueType::Object && type.kind != ValueType::Lazy)
    return {Sighting::Native, type};
  auto as = [](Sighting::Kind kind, PyObject *what) {
    return Seen{kind, {}, what, WeakPointer(what)};
  };
  if (PyType_Check(object) || PyModule_Check(object) || isFreeBuiltin(object) ||
      isLastingFunction(object) || programOf(object))
    if (Seen seen = as(Sighting::Identity, object); seen.anchor.get())
      return seen;
  if (PyObject *its = PyFunction_Check(object) ? PyFunction_GET_GLOBALS(object) : nullptr)
    if (PyObject *anchor = its == globals ? Py_None : moduleOf(its))
      return {Sighting::Function,
              {},
              program.prototypeOf(object, PyFunction_GET_CODE(object)),
              WeakPointer(anchor)};
  if (PyObject *method = methodOf(object);
      method && (ownerOf(method) || PyFunction_Check(method) || !builtinName(method).empty()))
    if (Seen seen = as(Sighting::Method, method); seen.anchor.get())
      return seen;
  return as(Sighting::Instance, reinterpret_cast<PyObject *>(Py_TYPE(object)));
}

bool Probe::note(llvm::ArrayRef<PyObject *> objects, Channel channel, Program &program,
                 PyObject *globals) {
  ++count;
  if (inputs.size() < objects.size())
    inputs.resize(objects.size());
  bool isNew = false;
  llvm::SmallVector<size_t, 2> firstTwo;
  for (size_t index = 0; index < objects.size(); ++index) {
    PyObject *object = objects[index];
    Input &input = inputs[index];
    if (!object || input.isMany)
      continue;
    size_t found =
        llvm::find_if(input.seen, [&](const Seen &seen) { return seen.matches(object); }) -
        input.seen.begin();
    if (found == input.seen.size()) {
      isNew = true;
      input.isMany = found == tuning::classesPerSite;
      if (input.isMany)
        continue;
      input.seen.push_back(channel == Channel::Branch
                               ? Seen{Sighting::Identity, {}, object, WeakPointer(object)}
                               : describe(object, program, globals));
      if (input.seen.back().kind == Sighting::Instance && input.description.empty())
        input.description = describeForeign(object);
    }
    if (index < 2)
      firstTwo.push_back(found);
  }
  uint16_t pair = firstTwo.size() == 2 ? Profile::pairBit(firstTwo[0], firstTwo[1]) : 0;
  isNew |= (pairs & pair) != pair;
  pairs |= pair;
  return isNew;
}

std::vector<std::string> Probe::describeInputs() const {
  std::vector<std::string> all;
  for (const Input &input : inputs)
    all.push_back(input.isMany ? "of many classes" : input.description);
  return all;
}

Profile Probe::profile(llvm::function_ref<ObjectId(PyObject *, PyObject *)> idOf) const {
  Profile result{.pairs = pairs,
                 .count = count,
                 .isUnreliable = blindMisses >= tuning::blindMissesUntilUnreliable};
  for (const Input &input : inputs) {
    std::optional<std::vector<Sighting>> &sightings = result.inputs.emplace_back();
    if (input.isMany)
      continue;
    sightings.emplace();
    for (const Seen &seen : input.seen)
      if (!seen.object || seen.anchor.get())
        sightings->push_back(
            {seen.kind, seen.type, seen.object ? idOf(seen.object, seen.anchor.get()) : 0});
      else
        result.pairs = 0;
  }
  return result;
}

} // namespace pvjit
