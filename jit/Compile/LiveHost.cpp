#include "LiveHost.h"

#include "Baseline/Baseline.h"
#include "JitTuning.h"

#include "pvjit/ABI/Limits.h"
#include "pvjit/Jit/Python/JitFunction.h"
#include "pvjit/Runtime/CPython/CPython.h"
#include "pvjit/Runtime/Helpers/Primitives.h"
#include "pvjit/Runtime/Random/Random.h"

namespace pvjit {
namespace {

bool isCallableConstant(PyObject *object) {
  return PyFunction_Check(object) || numpy::isConstantObject(object) ||
         !builtinName(object).empty();
}

/// For people. It runs no Python code.
std::string describe(PyObject *object) {
  return isHarmless(object) || PyFunction_Check(object) || PyCFunction_Check(object) ||
                 PyType_CheckExact(object)
             ? reprOf(object)
             : std::string("a particular ") + Py_TYPE(object)->tp_name;
}

void watch(const Source &source) {
  if (source.kind == Source::Global)
    *pvjitWatchOf(source.builtins) = true;
  if (source.kind == Source::Global || source.kind == Source::Item)
    *pvjitWatchOf(source.holder) = true;
}

} // namespace

bool isConstant(PyObject *object, unsigned depth) {
  if (PyTuple_CheckExact(object))
    return llvm::all_of(
        llvm::ArrayRef(PySequence_Fast_ITEMS(object), PyTuple_GET_SIZE(object)),
        [&](PyObject *item) { return depth < limits::tupleDepth && isConstant(item, depth + 1); });
  return object == Py_None || object == Py_NotImplemented || PyBool_Check(object) ||
         PyLong_CheckExact(object) || PyFloat_CheckExact(object) || PyComplex_CheckExact(object) ||
         PyUnicode_CheckExact(object) || PyModule_Check(object) || PyType_Check(object) ||
         PyCFunction_Check(object) || numpy::scalarType(object) || isCallableConstant(object);
}

LiveHost::LiveHost(Program &program, Unit &root, PyObject *rootFunction, Tables &tables,
                   bool isStandalone)
    : program(program), rootFunction(rootFunction), tables(tables), isStandalone(isStandalone) {
  tables.objects = {nullptr};
  for (PyObject *object : {Py_None, Py_True, Py_False, pvjitExhausted, Py_NotImplemented})
    idOf(object);
  tables.codes[RootFunctionId] = &root;
  assumeUnmonitored(root);
}

ObjectId LiveHost::idOf(PyObject *object) {
  auto [entry, isNew] = ids.try_emplace(object, tables.objects.size());
  if (isNew) {
    tables.objects.push_back(object);
    assumptions.holdings.add(object);
  }
  return entry->second;
}

ObjectId LiveHost::idOfMade(const Ref &object) {
  assumptions.holdings.own(object.get());
  return idOf(object.get());
}

ObjectId LiveHost::idOfPrototype(PyObject *prototype) {
  auto [entry, isNew] = ids.try_emplace(prototype, tables.objects.size());
  if (isNew)
    tables.objects.push_back(prototype);
  prototypes.insert(entry->second);
  return entry->second;
}

void LiveHost::assumeUnmonitored(const Unit &unit) {
  if (!cpython::monitoringWordsOf(unit.object).empty())
    fix({Source::Monitored, unit.object}, "");
}

EntryPoint LiveHost::entryFor(unsigned instruction, Slots slots, bool identifiesFunctions) {
  if (instruction == 0 && unitOf(RootFunctionId).info.isGenerator)
    return {0, {{.kind = ValueType::Object, .detail = anyObject}}};
  const FunctionInfo &info = unitOf(RootFunctionId).info;
  EntryPoint entry{instruction, {}};
  for (auto [slot, object] : llvm::enumerate(slots)) {
    // What is known at entry is kept until the call ends.
    identifies = identifiesFunctions && object && (info.isBoundOnce(slot) || isHarmless(object));
    entry.slots.push_back(slot < info.code->raw.localCount ? classify(object)
                                                           : classifyOperand(object));
    entry.shortRows.push_back(
        entry.slots.back().kind == ValueType::Array ? numpy::shortRowLength(object) : 0);
    // Its methods are then known with no profile.
    if (object && random::isNumPySource(object))
      entry.slots.back().detail = ~int64_t(idOf(reinterpret_cast<PyObject *>(Py_TYPE(object))));
  }
  return entry;
}

std::optional<ObjectId> LiveHost::identify(PyObject *object) {
  if (!identifies || !(isCallableConstant(object) || PyModule_Check(object)) ||
      !WeakPointer(object).get())
    return std::nullopt;
  tables.argumentNames[idOf(object)] = describe(object);
  return idOf(object);
}

Origins LiveHost::originsOf(PyObject *array) {
  if (extents.size() == entryOriginCount - 1)
    return unknownOrigins;
  numpy::Extent extent = extents.emplace_back(numpy::extentOf(array));
  Origins origins = Origins(1) << (extents.size() - 1);
  for (auto [bit, other] : llvm::enumerate(extents))
    origins |= Origins(extent.overlaps(other)) << bit;
  return origins;
}

Constant LiveHost::constant(ObjectId id) {
  PyObject *object = tables.objects[id];
  Constant result{{.kind = ValueType::Known, .detail = id}};
  if (PyLong_CheckExact(object) || PyBool_Check(object)) {
    if (std::optional<llvm::APInt> value = cpython::fromLong(object, limits::widestInteger))
      result = {ValueType::of(PyBool_Check(object) ? ValueType::Bool : ValueType::Int), *value};
  } else if (PyFloat_CheckExact(object) || PyComplex_CheckExact(object)) {
    result = {.type = Classifier().classify(object),
              .real = PyComplex_RealAsDouble(object),
              .imag = PyComplex_ImagAsDouble(object)};
  } else if (PyTuple_CheckExact(object)) {
    // Another tuple may come to have its address.
    for (unsigned index = 0, end = isHarmless(object) ? 0 : PyTuple_GET_SIZE(object) + 1;
         index < end; ++index)
      fix({.kind = Source::TupleItem, .holder = object, .index = index}, "");
    for (Py_ssize_t index = 0; index < PyTuple_GET_SIZE(object); ++index)
      result.items.push_back(idOf(PyTuple_GET_ITEM(object, index)));
    if (result.items.size() <= limits::tupleLength)
      result.type = ValueType::of(ValueType::Tuple);
  } else if (PySlice_Check(object) && isHarmless(object)) {
    auto *slice = reinterpret_cast<PySliceObject *>(object);
    result.items = {idOf(slice->start), idOf(slice->stop), idOf(slice->step)};
    result.isSlice = true;
  } else if (object == Py_None || numpy::scalarType(object)) {
    result.type = Classifier().classify(object);
  }
  return result;
}

std::optional<std::string> LiveHost::text(ObjectId id) {
  Py_ssize_t size = 0;
  const char *utf8 = PyUnicode_CheckExact(tables.objects[id])
                         ? PyUnicode_AsUTF8AndSize(tables.objects[id], &size)
                         : nullptr;
  PyErr_Clear();
  return utf8 ? std::optional(std::string(utf8, size)) : std::nullopt;
}

std::string LiveHost::builtinName(ObjectId id) { return pvjit::builtinName(tables.objects[id]); }

bool LiveHost::isBound(ObjectId builtin) {
  return random::isModuleFunction(tables.objects[builtin]);
}

bool LiveHost::isRandomSource(ObjectId type) {
  auto *own = reinterpret_cast<PyTypeObject *>(tables.objects[type]);
  return own == random::classOf(RandomSource::Generator) ||
         own == random::classOf(RandomSource::RandomState);
}

std::vector<uint32_t> LiveHost::characters(ObjectId string) {
  PyObject *object = tables.objects[string];
  std::vector<uint32_t> all(PyObject_Length(object));
  for (auto [at, each] : llvm::enumerate(all))
    each = PyBytes_Check(object) ? uint8_t(PyBytes_AS_STRING(object)[at])
                                 : PyUnicode_READ_CHAR(object, Py_ssize_t(at));
  return all;
}

std::optional<DType> LiveHost::dtypeNamedBy(ObjectId id) {
  return numpy::dtypeNamedBy(tables.objects[id]);
}

ObjectId LiveHost::dtypeObject(DType dtype) { return idOfMade(numpy::dtypeObject(dtype)); }

std::optional<ObjectId> LiveHost::inlinableFunction(ObjectId object, bool evenFromLibrary) {
  PyObject *callee = program.ownFunction(tables.objects[object], evenFromLibrary);
  Unit *unit = callee ? program.unitOf(callee) : nullptr;
  if (!unit || !unit->refusal.empty() || cpython::isMonitored(unit->object) ||
      cpython::isMonitored(PyFunction_GET_CODE(callee)) ||
      program.changesOf({Source::Code, callee}) >= tuning::changesBeforeLookup)
    return std::nullopt;
  fix({Source::Code, callee}, unit->info.name);
  assumeUnmonitored(*unit);
  ObjectId id = idOf(callee);
  tables.codes[id] = unit;
  return id;
}

ObjectId LiveHost::prototypeOf(ObjectId maker, ObjectId code) {
  return idOfPrototype(program.prototypeOf(functionOf(maker), tables.objects[code]));
}

ObjectId LiveHost::codeConstant(ObjectId function, unsigned index) {
  return idOf(unitOf(function).constant(index));
}

ObjectId LiveHost::codeName(ObjectId function, unsigned index) {
  return idOf(unitOf(function).name(index));
}

std::optional<ObjectId> LiveHost::defaultOf(ObjectId function, unsigned parameter) {
  const Unit &unit = unitOf(function);
  Source source{.kind = Source::Default,
                .holder = functionOf(function),
                .key = unit.object,
                .index = parameter};
  PyObject *value = source.read(rootFunction);
  // An array as a default is left to the dispatcher, which can guard it.
  if (!value || numpy::isArray(value))
    return std::nullopt;
  return fix(source, unit.info.name).object;
}

Binding LiveHost::fix(const Source &source, std::string name) {
  auto [entry, isNew] = bindings.try_emplace(source);
  if (isNew) {
    PyObject *value = source.read(rootFunction);
    watch(source);
    entry->second = {Binding::Fixed, value ? idOf(value) : NoneId};
    assumptions.entries.push_back({source, std::move(name), true, value,
                                   value ? Py_TYPE(value) : nullptr, value ? describe(value) : ""});
  }
  return entry->second;
}

std::optional<PyObject *> LiveHost::assume(const Source &source, const std::string &name) {
  if (program.changesOf(source) >= tuning::changesBeforeLookup)
    return std::nullopt;
  fix(source, name);
  return source.read(rootFunction);
}

Binding LiveHost::bind(const Source &source, std::string name) {
  if (auto known = bindings.find(source); known != bindings.end())
    return known->second;
  PyObject *value = source.read(rootFunction);
  unsigned changes = program.changesOf(source);
  // A split dict, which holds an instance's attributes, can change without its version changing.
  bool isSplit = (source.kind == Source::Global || source.kind == Source::Item) &&
                 llvm::any_of(std::array{source.holder, source.builtins}, [](PyObject *dict) {
                   return dict && reinterpret_cast<PyDictObject *>(dict)->ma_values;
                 });
  if (!value || changes == UINT_MAX || isSplit)
    return {};
  if (changes == 0 && isConstant(value))
    return fix(source, std::move(name));

  identifies = false;
  ValueType type = classify(value);
  if (type.kind == ValueType::Object)
    return changes < tuning::changesBeforeLookup && isConstant(value) ? fix(source, std::move(name))
                                                                      : Binding();

  watch(source);
  assumptions.entries.push_back(
      {.source = source, .name = std::move(name), .isFixed = false, .type = type});
  Binding binding{Binding::Captured, 0, type, capturedWords, numberCount};
  capturedWords += type.wordCount();
  countNumbers(type);
  return bindings[source] = binding;
}

bool LiveHost::assigns(ObjectId function, bytecode::Op op,
                       llvm::function_ref<bool(unsigned)> isTarget) {
  return llvm::any_of(unitOf(function).code.instructions,
                      [&](const bytecode::Instruction &instruction) {
                        return instruction.op == op && isTarget(instruction.argument);
                      });
}

Source LiveHost::globalSource(ObjectId function, ObjectId name) {
  auto *owner = reinterpret_cast<PyFunctionObject *>(functionOf(function));
  PyObject *key = tables.objects[name];
  Source source{Source::Global, owner->func_globals, key, owner->func_builtins};
  if (assigns(function, bytecode::Op::StoreGlobal,
              [&](unsigned index) { return unitOf(function).name(index) == key; }))
    for (const Source &alias : {source, Source{Source::Item, source.holder, key}})
      program.noteChange(alias, /*inMidCall=*/true);
  return source;
}

Binding LiveHost::global(ObjectId function, ObjectId name) {
  return bind(globalSource(function, name), textOf(tables.objects[name]));
}

std::optional<std::pair<ObjectId, int64_t>> LiveHost::globalEntry(ObjectId function,
                                                                  ObjectId name) {
  Source source = globalSource(function, name);
  int64_t index =
      pvjitIndexOfKey(reinterpret_cast<PyDictObject *>(source.holder)->ma_keys, source.key);
  if (index < 0 || bindings.contains(source) ||
      bindings.contains({Source::Item, source.holder, source.key}))
    return std::nullopt;
  baseline::forgetConstant(source.holder, source.key);
  return std::pair(idOf(source.holder), index);
}

Binding LiveHost::freeVariable(ObjectId function, unsigned index) {
  const FunctionInfo &info = unitOf(function).info;
  unsigned local = info.firstFreeVariable + index;
  // Each generator has a closure of its own, and is resumed too often for a guard on it.
  if (isPrototype(function) || info.isGenerator ||
      assigns(function, bytecode::Op::StoreDeref, [&](unsigned target) { return target == local; }))
    return {};
  return bind(
      function == RootFunctionId
          ? Source{.kind = Source::RootCell, .holder = unitOf(function).object, .index = index}
          : Source{Source::Cell,
                   PyTuple_GET_ITEM(PyFunction_GET_CLOSURE(functionOf(function)), index)},
      info.localNames[local]);
}

Binding LiveHost::attribute(ObjectId object, ObjectId name) {
  PyObject *module = tables.objects[object];
  std::string text = textOf(tables.objects[name]);
  // The module's class has attributes of its own that come first.
  if (!PyModule_CheckExact(module) || text.starts_with("__") || !assumeClassOf(module))
    return {};
  const char *moduleName = PyModule_GetName(module);
  PyErr_Clear();
  return bind({Source::Item, PyModule_GetDict(module), tables.objects[name]},
              (moduleName ? moduleName : "?") + ("." + text));
}

const Feedback &LiveHost::feedback(ObjectId function, unsigned instruction) {
  static const Feedback nothing;
  auto &history = unitOf(function).history;
  auto found = history.find(instruction);
  if (found == history.end())
    return nothing;
  // Standalone code has no C API to turn to, so it goes on exiting where that would be used.
  static const Feedback wide{Feedback::Wide};
  const Feedback &learnt = found->second.feedback;
  return !isStandalone ? learnt : learnt.generality == Feedback::Narrow ? nothing : wide;
}

Profile LiveHost::profile(ObjectId function, unsigned probe) {
  auto &probes = unitOf(function).probes;
  auto found = probes.find(probe);
  if (found == probes.end() || isStandalone)
    return {};
  return found->second.profile([&](PyObject *object, PyObject *anchor) {
    ObjectId id = idOf(anchor);
    return object == anchor ? id : idOfPrototype(object);
  });
}

std::optional<UfuncLoop> LiveHost::resolveUfunc(llvm::StringRef name,
                                                llvm::ArrayRef<ValueType> inputs) {
  bool isSpecial = name.starts_with("scipy.");
  if (isStandalone ? isSpecial || numpy::quirks().hasPromotionState
                   : !mayOmitWarnings() || (isSpecial && !numpy::specialFunctionsAreQuiet()))
    return std::nullopt;
  assumptions.callsSpecialFunctions |= isSpecial;
  return numpy::resolveUfunc(name, inputs);
}

bool LiveHost::mayOmitWarnings() {
  // It takes the GIL to find out whether that is still so.
  if (isStandalone)
    return false;
  if (!assumptions.omitsWarnings)
    assumptions.omitsWarnings = numpy::mayOmitWarnings();
  return *assumptions.omitsWarnings;
}

} // namespace pvjit
