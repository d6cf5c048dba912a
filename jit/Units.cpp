// Which functions a program compiles, and what it knows of their code.
#include "pvjit/ABI/Limits.h"
#include "pvjit/Jit/JitFunction.h"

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

bool isInstalled(PyObject *function) {
  std::string file =
      textOf(reinterpret_cast<PyCodeObject *>(PyFunction_GET_CODE(function))->co_filename);
  PyObject *standardLibrary = PySys_GetObject("_stdlib_dir");
  llvm::StringRef path = file;
  return path.starts_with("<frozen ") || path.contains("/site-packages/") ||
         path.contains("/dist-packages/") ||
         (standardLibrary && path.starts_with(textOf(standardLibrary) + "/"));
}

} // namespace

bool Program::isLibraryCode(PyObject *callee) {
  PyObject *globals = PyFunction_GET_GLOBALS(callee);
  auto [entry, isNew] = libraryGlobals.try_emplace(globals);
  // A dict that dies may leave its answer to another, which costs only speed.
  if (isNew)
    entry->second = isInstalled(callee) && packageOf(callee) != packageOf(function);
  return entry->second;
}

PyObject *Program::ownFunction(PyObject *object, bool evenFromLibrary) {
  if (Program *other = programOf(object)) {
    // Options that ask for more than speed have to see every call.
    const Options &its = other->options;
    bool isPlain = its.mode == Options::Mode::Auto && its.fallback &&
                   its.verify == Options::Verify::Off && (!its.nogil || options.nogil) &&
                   other->verdict.status != OracleStatus::Mismatch;
    return other == this || isPlain ? other->function : nullptr;
  }
  if (!PyFunction_Check(object) || (!evenFromLibrary && isLibraryCode(object)))
    return nullptr;
  const std::vector<std::string> &skipped = options.testing.skippedFunctions;
  return !skipped.empty() && llvm::is_contained(skipped, qualifiedName(object)) ? nullptr : object;
}

Unit *Program::unitOf(PyObject *callee) {
  std::pair key(PyFunction_GET_CODE(callee), PyFunction_GET_GLOBALS(callee));
  if (auto found = units.find(key); found != units.end())
    return found->second.get();
  if (units.size() >= limits::calleesPerProgram && callee != function)
    return nullptr;
  auto made = std::make_unique<Unit>(callee, keeper);
  Unit &unit = *units.try_emplace(key, std::move(made)).first->second;
  unit.stops = stopsOf(unit);
  unit.callsUntilHot =
      unit.info.isGenerator ||
              (unit.stops.empty() && unit.info.firstFreeVariable == unit.code.raw.localCount)
          ? limits::callsBeforeLeafCompile
          : 0;
  unit.callsUntilHot = std::max(unit.callsUntilHot, callsBeforeCalleeCompile);
  if (options.testing.eager && unit.info.isGenerator)
    unit.callsUntilHot = 0;
  // Leaving native code and coming back would lose what `exec` and `locals()` keep in the frame.
  if (unit.info.inspectsFrame || unit.info.isModule)
    unit.stops.clear();
  return &unit;
}

Unit &Program::rootUnit() {
  if (!root || root->object != PyFunction_GET_CODE(function))
    root = unitOf(function);
  return *root;
}

/// After an exit, native code takes over at a loop header, or before a call that may hide a loop.
std::vector<unsigned> Program::stopsOf(const Unit &unit) {
  std::vector<unsigned> stops = unit.yields;
  const bytecode::Code &code = unit.code;
  for (unsigned block : code.order) {
    // A generator is soon resumed natively anyway, unless it is in a loop with no `yield`.
    if (const bytecode::Block &header = code.blocks[block]; unit.info.isGenerator) {
      if (header.isLoopHeader() &&
          llvm::none_of(unit.yields, [&](unsigned at) { return header.loop[code.blockOf[at]]; }))
        stops.push_back(header.begin);
      continue;
    }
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

unsigned Program::changesOf(const Source &source) const {
  auto found = changes.find(source);
  return found == changes.end() ? 0 : found->second;
}

void Program::noteChange(const Source &source, bool inMidCall) {
  unsigned &count = changes[source];
  count = inMidCall || count == UINT_MAX ? UINT_MAX : count + 1;
}

} // namespace pvjit
