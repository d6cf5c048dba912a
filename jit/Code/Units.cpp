// Which functions a program compiles, and what it knows of their code.
#include "Dispatch/Trampoline.h"
#include "JitTuning.h"
#include "pvjit/ABI/Limits.h"
#include "pvjit/Jit/Python/JitFunction.h"

#include "llvm/ADT/Sequence.h"

namespace pvjit {
namespace {

using bytecode::Op;

std::string packageOf(PyObject *function) {
  PyObject *name = PyDict_GetItemString(PyFunction_GET_GLOBALS(function), "__name__");
  return name && PyUnicode_Check(name) ? llvm::StringRef(textOf(name)).split('.').first.str() : "";
}

std::string qualifiedName(PyObject *function) {
  return textOf(reinterpret_cast<PyCodeObject *>(PyFunction_GET_CODE(function))->co_qualname);
}

} // namespace

bool Program::isLibraryCode(PyObject *callee) {
  PyObject *globals = PyFunction_GET_GLOBALS(callee);
  auto [entry, isNew] = libraryGlobals.try_emplace(globals);
  // A new dict may inherit the answer of a dead one at its address, which costs only speed.
  if (isNew)
    entry->second = isInstalled(PyFunction_GET_CODE(callee)) && packageOf(callee) != package;
  return entry->second;
}

PyObject *Program::ownFunction(PyObject *object, bool evenFromLibrary) {
  if (Program *other = programOf(object)) {
    // Options that ask for more than speed have to see every call.
    const Options &its = other->options;
    bool isPlain = its.mode == Options::Mode::Auto && its.fallback &&
                   its.verify == Options::Verify::Off && (!its.nogil || options.nogil) &&
                   other->verdict.status != OracleStatus::Mismatch;
    return other == this || isPlain ? object : nullptr;
  }
  if (!PyFunction_Check(object) || (!evenFromLibrary && isLibraryCode(object)))
    return nullptr;
  const std::vector<std::string> &skipped = options.testing.skippedFunctions;
  return !skipped.empty() && llvm::is_contained(skipped, qualifiedName(object)) ? nullptr : object;
}

Unit *Program::unitOf(PyObject *callee) {
  Program *owner = programOf(callee);
  return unitOf(callee, owner ? owner->source.get() : PyFunction_GET_CODE(callee));
}

Unit *Program::unitOf(PyObject *callee, PyObject *code) {
  auto *own = reinterpret_cast<PyFunctionObject *>(callee);
  // Only this program's own generators are resumed in their trampolines.
  bool isTrampoline = code != source.get() && programOfCode(code) == this;
  Key key(isTrampoline ? source.get() : code, own->func_globals, own->func_builtins,
          isTrampoline ? reinterpret_cast<PyCodeObject *>(code)->co_flags : 0);
  if (auto found = units.find(key); found != units.end())
    return found->second.get();
  if (units.size() >= limits::calleesPerProgram && std::get<0>(key) != source.get())
    return nullptr;
  if (units.empty())
    package = packageOf(callee);
  auto made = std::make_unique<Unit>(callee, std::get<0>(key), isTrampoline ? code : nullptr);
  Unit &unit = *units.try_emplace(key, std::move(made)).first->second;
  unit.isTrampoline = isTrampoline;
  unit.stops = stopsOf(unit);
  unit.callsUntilHot =
      unit.info.isGenerator ||
              (unit.stops.empty() && unit.info.firstFreeVariable == unit.code.raw.localCount)
          ? tuning::callsBeforeLeafCompile
          : 0;
  if (options.testing.eager && unit.info.isGenerator)
    unit.callsUntilHot = 0;
  if (unit.info.isModule)
    unit.stops.clear();
  return &unit;
}

PyObject *Program::prototypeOf(PyObject *model, PyObject *code) {
  auto *own = reinterpret_cast<PyFunctionObject *>(model);
  return prototypes.try_emplace({code, own->func_globals, own->func_builtins, 0}, model, code)
      .first->second.get();
}

Unit &Program::rootFor(PyObject *callee) {
  if (!root || !root->isFor(callee, source.get())) {
    bool isGenerator = (reinterpret_cast<PyCodeObject *>(source.get())->co_flags &
                        (CO_GENERATOR | CO_COROUTINE | CO_ASYNC_GENERATOR)) != 0;
    root = unitOf(callee, isGenerator && trampoline ? trampoline : source.get());
  }
  return *root;
}

Unit &Program::rootUnit() {
  if (root || function)
    return root ? *root : rootFor(function);
  return *llvm::find_if(units, [&](const auto &each) {
            return each.second->object == source.get();
          })->second;
}

/// After an exit, native code takes over at a loop header, or before a call, as the callee may
/// loop.
std::vector<unsigned> Program::stopsOf(const Unit &unit) {
  std::vector<unsigned> stops;
  const bytecode::Code &code = unit.code;
  // A generator runs in its own frame until it yields, and is then resumed natively.
  if (unit.info.isGenerator)
    return stops;
  for (unsigned block : code.order) {
    for (unsigned index : llvm::seq(code.blocks[block].begin, code.blocks[block].end)) {
      const bytecode::Instruction *instruction = &code.instructions[index];
      PyObject *value = instruction->op == Op::LoadGlobal
                            ? PyDict_GetItem(unit.globals, unit.name(instruction->argument))
                            : nullptr;
      while (value && PyModule_Check(value) && (++instruction)->op == Op::GetAttr)
        value = PyDict_GetItem(PyModule_GetDict(value), unit.name(instruction->argument));
      if ((value && ownFunction(value)) ||
          (index == code.blocks[block].begin && code.blocks[block].isLoopHeader()))
        stops.push_back(index);
    }
  }
  return stops;
}

/// Most of a module runs once, so native code takes over again only in a nest that has proved hot.
void Program::addStopsAround(Unit &unit, unsigned instruction) {
  const bytecode::Code &code = unit.code;
  for (const bytecode::Block &outer : code.blocks)
    if (outer.isLoopHeader() && outer.loop[code.blockOf[instruction]])
      for (unsigned index : outer.loop.set_bits())
        if (const bytecode::Block &block = code.blocks[index];
            block.isLoopHeader() && !llvm::is_contained(unit.stops, block.begin))
          unit.stops.push_back(block.begin);
}

bool Program::note(Unit &unit, unsigned number, llvm::ArrayRef<PyObject *> objects) {
  Probe &probe = unit.probes[number];
  bool isNew = probe.note(objects, Channel(number % channelCount), *this, unit.globals);
  if (isNew)
    probe.changedAtEpoch = ++feedbackEpoch;
  return isNew;
}

unsigned Program::changesOf(const Source &source) const {
  auto found = changes.find(source);
  return found == changes.end() ? 0 : found->second;
}

void Program::noteChange(const Source &source, bool inMidCall) {
  unsigned &count = changes[source];
  count = inMidCall || count == UINT_MAX ? UINT_MAX : count + 1;
}

} // namespace pvjit
