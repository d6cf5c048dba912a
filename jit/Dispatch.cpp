// Sends each call to a version or to CPython.
#include "Driver.h"
#include "Environment.h"
#include "Generator.h"

#include "pvjit/Runtime/CPython.h"
#include "pvjit/Runtime/MachineStack.h"
#include "pvjit/Runtime/Primitives.h"

#include "llvm/Support/SaveAndRestore.h"

#include <fmt/format.h>

namespace pvjit {
namespace {

thread_local bool inReferenceRun = false;

bool isDisabled() {
  const char *setting = std::getenv("PVJIT_DISABLE");
  return setting && !llvm::is_contained({"", "0"}, llvm::StringRef(setting));
}

/// They would keep their classes alive.
void freeSpareInstances() {
  if (pvjitHasSpareInstances)
    pvjitFreeSpareInstances();
}

} // namespace

unsigned referenceRuns = 0;

PyObject *withRoomToNest(PyThreadState *thread, llvm::function_ref<PyObject *()> body) {
  PyObject *result = nullptr;
  cpython::allowReentry(thread, 1);
  if (reinterpret_cast<uintptr_t>(__builtin_frame_address(0)) > stackLimit())
    result = body();
  else if (!runOnNewStack([&] { result = body(); }))
    PyErr_NoMemory();
  cpython::allowReentry(thread, -1);
  return result;
}

PyObject *runReference(PyObject *function, CallArguments arguments) {
  llvm::SaveAndRestore reference(inReferenceRun, true);
  ++referenceRuns;
  PyObject *result = arguments.passTo(function);
  --referenceRuns;
  return result;
}

PyObject *compileErrorClass() {
  static PyObject *type = PyErr_NewExceptionWithDoc(
      "pvjit.CompileError", "With mode=\"compile\", some of the function could not be compiled.",
      nullptr, nullptr);
  return type;
}

Program::Program(PyObject *function, Options options)
    : function(function), options(std::move(options)), sharing(sharingFor(this->options)),
      disabled(isDisabled()) {
  keeper.keep(function);
  pvjitStartPrimitives();
}

Program::~Program() = default;

const char *Program::whyInterpreted(PyThreadState *thread) const {
  if (disabled)
    return "PVJIT_DISABLE is set";
  if (isPaused)
    return "it was paused, to time a loop in CPython";
  if (options.mode == Options::Mode::Interpret)
    return "mode is \"interpret\"";
  if (verdict.status == OracleStatus::Mismatch)
    return "the oracle found a mismatch";
  if (const char *shortage = whyNoRoomToRun())
    return shortage;
  if (cpython::framesLeft(thread) <= 0)
    return "the recursion limit was reached";
  return cpython::isTracing(thread) ? "a debugger, tracer or coverage tool is active" : nullptr;
}

Version *Program::selectForCall(PyThreadState *thread, CallArguments arguments,
                                BoundArguments &bound, Admission &admission) {
  if (const char *why = whyInterpreted(thread)) {
    fallbackReason = why;
    return nullptr;
  }
  Unit &unit = rootUnit();
  if (!bound.bind(function, unit.info, arguments.values, arguments.count, arguments.names)) {
    ++stats.guardFailures;
    return refuse(argumentCountFailure(unit.info, arguments.count, arguments.names));
  }
  PyObject *none = Py_None;
  // A generator's code is entered with what it is sent.
  Selection selection =
      select(unit, 0, function, unit.info.isGenerator ? Slots(none) : bound.slots(), admission);
  if (selection.isGuardFailure)
    return refuse(nearestMiss(unit, bound.slots()));
  if (!selection.version)
    fallbackReason = selection.isResting           ? keptExiting
                     : !unit.refusal.empty()       ? unit.refusal
                     : !unit.start.failure.empty() ? unit.start.failure
                                                   : "the compiler was busy";
  if (options.mode != Options::Mode::Compile)
    return selection.version;

  std::string obstacle = !unit.refusal.empty() ? unit.refusal : unit.start.failure;
  if (obstacle.empty() && !unit.info.unsupported.empty())
    obstacle =
        fmt::format("line {}: {}", unit.info.unsupported[0].line, unit.info.unsupported[0].reason);
  if (obstacle.empty())
    return selection.version;
  PyErr_Format(compileErrorClass(), "%s() cannot be fully compiled: %s", unit.info.name.c_str(),
               obstacle.c_str());
  return nullptr;
}

GuardRecord Program::nearestMiss(const Unit &unit, Slots slots) const {
  std::pair<GuardRecord, unsigned> nearest;
  for (const Version *version : std::vector(unit.start.versions))
    if (auto miss = version->guard.explain(version->tables, unit.info, function, slots);
        miss.second >= nearest.second)
      nearest = std::move(miss);
  return nearest.first;
}

Version *Program::refuse(const GuardRecord &failure) {
  if (options.fallback)
    fallbackReason = describe(failure);
  else
    raiseGuardError(failure);
  return nullptr;
}

PyObject *Program::call(CallArguments arguments, Verifier verifier) {
  PyThreadState *thread = PyThreadState_Get();
  return withRoomToNest(thread, [&]() -> PyObject * {
    if (inReferenceRun)
      return arguments.passTo(function);
    BoundArguments bound;
    Admission admission;
    Version *version = selectForCall(thread, arguments, bound, admission);
    if (!version) {
      if (PyErr_Occurred())
        return nullptr;
      ++stats.fallbackCalls;
      return arguments.passTo(function);
    }
    if (root->info.isGenerator) {
      ++stats.nativeCalls;
      ++stats.completedCalls;
      root->callsUntilHot = 0;
      return wrapGenerator(Ref::steal(arguments.passTo(function)), *this, *root,
                           /*isCounted=*/true);
    }
    if (verifier &&
        (!std::exchange(version->isVerified, true) || options.verify == Options::Verify::Always))
      return verifier();
    if (!verifier)
      makeReady(thread, *version, arguments);
    ++stats.nativeCalls;
    uint64_t exitsBefore = stats.exits();
    PyObject *result = Driver(*this, thread).run(*version, function, admission);
    freeSpareInstances();
    stats.completedCalls += stats.exits() == exitsBefore ? 1 : 0;
    return result;
  });
}

void Program::makeReady(PyThreadState *thread, Version &version, CallArguments arguments) {
  const FunctionInfo &info = root->info;
  bool isPlain = !arguments.names && arguments.count == info.positionalCount &&
                 info.keywordOnlyCount == 0 && !info.takesVarArgs && !info.takesVarKeywords;
  // Only for a version that is wanted twice running, or calls that alternate would each pay for
  // this.
  if (!isPlain || std::exchange(lastCalled, &version) != &version ||
      (ready && (ready->isRunning || &ready->activation.version == &version)))
    return;
  ready = std::make_unique<ReadyCall>(*this, thread, version);
  ready->code = root->object;
  ready->argumentCount = arguments.count;
}

PyObject *Program::callAgain(PyObject *const *values, size_t count) {
  ReadyCall *again = ready.get();
  if (!again || again->isRunning || count != again->argumentCount ||
      PyFunction_GET_CODE(function) != again->code || referenceRuns != 0 ||
      verdict.status == OracleStatus::Mismatch || again->activation.version.isOutdated ||
      again->activation.version.exits.needsWatching())
    return call({values, count, nullptr});

  VersionActivation &activation = again->activation;
  Admission &admission = again->admission;
  const Version &version = activation.version;
  again->isRunning = true;
  // The guard first, since it may run Python code.
  if (!version.guard.admit(version.tables, function, {values, count}, admission) ||
      !activation.begin()) {
    admission.captured.clear();
    again->isRunning = false;
    return call({values, count, nullptr});
  }
  ++stats.nativeCalls;
  uint64_t exitsBefore = stats.exits();
  activation.captured = admission.words.data() + version.guard.slotWords();
  auto *result = static_cast<PyObject *>(version.code.entry(&activation, admission.words.data()));
  activation.shadows.truncate(0);
  if (!admission.captured.empty())
    admission.captured.clear();
  if (!activation.exited.empty())
    result = Driver(*this, activation.thread).carryOn(activation);
  else
    activation.version.exits.noteCompleted();
  cpython::allowReentry(activation.thread, -1);
  freeSpareInstances();
  activation.observations = 0;
  stats.completedCalls += stats.exits() == exitsBefore ? 1 : 0;
  again->isRunning = false;
  return result;
}

PyObject *Program::finishFrame(PyObject *callee, unsigned instruction, std::vector<Ref> slots,
                               TakeBack takeBack) {
  PyThreadState *thread = PyThreadState_Get();
  Unit &unit = *unitOf(callee);
  if (unit.info.isModule)
    addStopsAround(unit, instruction);
  return withRoomToNest(thread, [&] {
    return Driver(*this, thread)
        .finish({Ref::borrow(callee), &unit, instruction, std::move(slots)}, takeBack);
  });
}

bool Program::compileFor(CallArguments arguments) {
  PyThreadState *thread = PyThreadState_Get();
  BoundArguments bound;
  Admission admission;
  withRoomToNest(thread, [&] {
    selectForCall(thread, arguments, bound, admission);
    return nullptr;
  });
  return !PyErr_Occurred();
}

PyObject *Program::callFromNative(PyObject *callee, CallArguments arguments) {
  if (PyMethod_Check(callee) && ownFunction(PyMethod_GET_FUNCTION(callee))) {
    llvm::SmallVector<PyObject *, 8> values = {PyMethod_GET_SELF(callee)};
    values.append(arguments.values, arguments.values + arguments.total());
    return callFromNative(PyMethod_GET_FUNCTION(callee),
                          {values.data(), arguments.count + 1, arguments.names});
  }
  PyObject *own = ownFunction(callee);
  if (!own)
    return arguments.passTo(callee);

  PyThreadState *thread = PyThreadState_Get();
  return withRoomToNest(thread, [&] {
    Unit *unit = whyInterpreted(thread) ? nullptr : unitOf(own);
    // CPython passes an item up through a recursion several times as fast.
    if (unit && unit->info.isGenerator && !unit->info.isCoroutine && unit->resuming > 0)
      return arguments.passTo(own);
    if (unit && unit->info.isGenerator && unit->refusal.empty())
      return wrapGenerator(Ref::steal(arguments.passTo(own)), *this, *unit, /*isCounted=*/false);
    if (unit && unit->callsUntilHot > 0 &&
        llvm::none_of(llvm::ArrayRef(arguments.values, arguments.total()),
                      [&](PyObject *v) { return ownFunction(v); })) {
      --unit->callsUntilHot;
      unit = nullptr;
    }
    BoundArguments bound;
    Admission admission;
    Version *version =
        unit && bound.bind(own, unit->info, arguments.values, arguments.count, arguments.names)
            ? select(*unit, 0, own, bound.slots(), admission).version
            : nullptr;
    return version ? Driver(*this, thread).run(*version, own, admission) : arguments.passTo(own);
  });
}

} // namespace pvjit
