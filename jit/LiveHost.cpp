#include "LiveHost.h"

#include "pvjit/ABI/Limits.h"
#include "pvjit/Jit/JitFunction.h"
#include "pvjit/Runtime/CPython.h"
#include "pvjit/Runtime/Primitives.h"

namespace pvjit {
namespace {

/// A function that has been rebound this often is looked up each time.
constexpr unsigned changesBeforeLookup = 3;

bool isCallableConstant(PyObject *object) {
  return PyFunction_Check(object) || programOf(object) || numpy::isConstantObject(object) ||
         !builtinName(object).empty();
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
                   unsigned generation)
    : program(program), rootFunction(rootFunction), tables(tables), generation(generation) {
  tables.objects = {nullptr};
  for (PyObject *object : {Py_None, Py_True, Py_False, pvjitExhausted, Py_NotImplemented})
    idOf(object);
  tables.codes[RootFunctionId] = &root;
}

ObjectId LiveHost::idOf(PyObject *object) {
  auto [entry, isNew] = ids.try_emplace(object, tables.objects.size());
  if (isNew)
    tables.objects.push_back(program.keeper.keep(object));
  return entry->second;
}

EntryPoint LiveHost::entryFor(unsigned instruction, Slots slots, bool identifiesFunctions) {
  if (instruction == 0 && unitOf(RootFunctionId).info.isGenerator)
    return {0, {{.kind = ValueType::Object, .detail = anyObject}}};
  identifies = identifiesFunctions;
  return {instruction, classifySlots(slots, unitOf(RootFunctionId).code.raw.localCount)};
}

std::optional<ObjectId> LiveHost::identify(PyObject *object) {
  return identifies && (isCallableConstant(object) || PyModule_Check(object))
             ? std::optional(idOf(object))
             : std::nullopt;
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
    for (Py_ssize_t index = 0; index < PyTuple_GET_SIZE(object); ++index)
      result.items.push_back(idOf(PyTuple_GET_ITEM(object, index)));
    if (result.items.size() <= limits::tupleLength)
      result.type = ValueType::of(ValueType::Tuple);
  } else if (PySlice_Check(object)) {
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

std::optional<DType> LiveHost::dtypeNamedBy(ObjectId id) {
  return numpy::dtypeNamedBy(tables.objects[id]);
}

ObjectId LiveHost::dtypeObject(DType dtype) { return idOf(numpy::dtypeObject(dtype).get()); }

std::optional<ObjectId> LiveHost::inlinableFunction(ObjectId object, bool evenFromLibrary) {
  PyObject *callee = program.ownFunction(tables.objects[object], evenFromLibrary);
  Unit *unit = callee ? program.unitOf(callee) : nullptr;
  if (!unit || !unit->refusal.empty() ||
      program.changesOf({Source::Code, callee}) >= changesBeforeLookup)
    return std::nullopt;
  fix({Source::Code, callee}, unit->info.name);
  ObjectId id = idOf(callee);
  tables.codes[id] = unit;
  return id;
}

ObjectId LiveHost::prototypeOf(ObjectId maker, ObjectId code) {
  ObjectId &id = prototypesByCode[{unitOf(maker).globals, code}];
  if (id == 0)
    prototypes.insert(
        id = idOf(cpython::functionLike(functionOf(maker), tables.objects[code]).get()));
  return id;
}

ObjectId LiveHost::codeConstant(ObjectId function, unsigned index) {
  return idOf(unitOf(function).constant(index));
}

ObjectId LiveHost::codeName(ObjectId function, unsigned index) {
  return idOf(unitOf(function).name(index));
}

std::optional<ObjectId> LiveHost::defaultOf(ObjectId function, unsigned parameter) {
  PyObject *callee = functionOf(function);
  PyObject *value = pvjit::defaultOf(callee, parameter);
  const Unit &unit = unitOf(function);
  // An array as a default is left to the dispatcher, which can guard it.
  if (!value || numpy::isArray(value))
    return std::nullopt;
  if (parameter < unit.info.positionalCount) {
    fix({Source::Defaults, callee}, unit.info.name);
  } else {
    fix({Source::KeywordDefaults, callee}, unit.info.name);
    fix({Source::Item, PyFunction_GET_KW_DEFAULTS(callee),
         PyTuple_GET_ITEM(unit.codeObject()->co_localsplusnames, parameter)},
        unit.info.name);
  }
  return idOf(value);
}

Binding LiveHost::fix(const Source &source, std::string name) {
  auto [entry, isNew] = bindings.try_emplace(source);
  if (isNew) {
    PyObject *value = source.read(rootFunction);
    if (source.holder)
      program.keeper.keep(source.holder);
    watch(source);
    entry->second = {Binding::Fixed, value ? idOf(value) : NoneId};
    assumptions.entries.push_back({source, std::move(name), true, value});
  }
  return entry->second;
}

std::optional<PyObject *> LiveHost::assume(const Source &source, const std::string &name) {
  if (program.changesOf(source) >= changesBeforeLookup)
    return std::nullopt;
  fix(source, name);
  return source.read(rootFunction);
}

Binding LiveHost::bind(const Source &source, std::string name) {
  if (auto known = bindings.find(source); known != bindings.end())
    return known->second;
  PyObject *value = source.read(rootFunction);
  unsigned changes = program.changesOf(source);
  if (!value || changes == UINT_MAX)
    return {};
  if (changes == 0 && isConstant(value))
    return fix(source, std::move(name));

  identifies = false;
  ValueType type = classify(value);
  if (type.kind == ValueType::Object)
    return changes < changesBeforeLookup && isConstant(value) ? fix(source, std::move(name))
                                                              : Binding();
  if (source.holder)
    program.keeper.keep(source.holder);
  watch(source);
  assumptions.entries.push_back({source, std::move(name), false, nullptr, type});
  return bindings[source] = {Binding::Captured, 0, type,
                             std::exchange(capturedWords, capturedWords + type.wordCount())};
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
  Source source{Source::Global, owner->func_globals, key,
                tables.objects[idOf(owner->func_builtins)]};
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
  if (!PyModule_CheckExact(module) || text.starts_with("__"))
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
  return found == history.end() ? nothing : found->second.feedback;
}

uint64_t LiveHost::countToInline() {
  constexpr uint64_t often = 16;
  return program.options.testing.eager ? 1 : often;
}

uint64_t LiveHost::countToPrune() {
  constexpr uint64_t often = 1000, eagerly = 2;
  return generation > limits::recompilesWhilePruning ? UINT64_MAX
         : program.options.testing.eager             ? eagerly
                                                     : often;
}

Profile LiveHost::profile(ObjectId function, unsigned probe) {
  auto &probes = unitOf(function).probes;
  auto found = probes.find(probe);
  if (found == probes.end())
    return {};
  return found->second.profile([&](PyObject *object, bool isPrototype) {
    if (isPrototype)
      prototypes.insert(idOf(object));
    return idOf(object);
  });
}

bool LiveHost::mayOmitWarnings() {
  if (!assumptions.omitsWarnings)
    assumptions.omitsWarnings = numpy::mayOmitWarnings();
  return *assumptions.omitsWarnings;
}

} // namespace pvjit
