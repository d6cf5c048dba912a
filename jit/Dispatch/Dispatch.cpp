// Sends each call to a version or to CPython.
#include "Compile/Environment.h"
#include "Driver.h"
#include "Mapping.h"
#include "Tiering/Tiering.h"
#include "Trampoline.h"

#include "pvjit/Jit/Python/JitFunction.h"
#include "pvjit/Runtime/CPython/CPython.h"
#include "pvjit/Runtime/Frames/MachineStack.h"
#include "pvjit/Runtime/Helpers/Primitives.h"
#include "pvjit/Runtime/NumPy/NumPy.h"
#include "llvm/ADT/SmallVectorExtras.h"

#include "llvm/Support/SaveAndRestore.h"

#include <fmt/format.h>

namespace pvjit {
namespace {

thread_local bool inReferenceRun = false;

bool isDisabled() {
  const char *setting = std::getenv("PVJIT_DISABLE");
  return setting && !llvm::is_contained({"", "0"}, llvm::StringRef(setting));
}

bool asksOnlyForSpeed(const Options &options) {
  const Testing &testing = options.testing;
  return options.mode == Options::Mode::Auto && options.fallback &&
         options.verify == Options::Verify::Off && options.fault.empty() && options.emit.empty() &&
         testing.learns && !testing.eager && testing.exitPeriod == 0 &&
         testing.skippedPasses.empty() && testing.skippedFunctions.empty();
}

} // namespace

unsigned referenceRuns = 0;

PyObject *withRoomToNest(PyThreadState *thread, llvm::function_ref<PyObject *()> body) {
  PyObject *result = nullptr;
  cpython::allowReentry(thread, 1);
  if (reinterpret_cast<uintptr_t>(__builtin_frame_address(0)) > stackLimit() || isOutOfStack())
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

Program::Program(PyObject *source, Options options)
    : source(Ref::borrow(source)), options(std::move(options)), sharing(sharingFor(this->options)),
      isTiered(asksOnlyForSpeed(this->options)), disabled(isDisabled()) {
  pvjitStartPrimitives();
}

Program::~Program() = default;

const char *Program::whyInterpreted(PyThreadState *thread, const Unit &unit) const {
  if (disabled)
    return "PVJIT_DISABLE is set";
  if (options.mode == Options::Mode::Interpret)
    return "mode is \"interpret\"";
  if (verdict.status == OracleStatus::Mismatch)
    return "the oracle found a mismatch";
  if (const char *shortage = whyNoRoomToRun())
    return shortage;
  if (cpython::framesLeft(thread) <= 0)
    return "the recursion limit was reached";
  return cpython::isMonitored(unit.object) ? isWatched : cpython::whyNotNative(thread);
}

void Program::noteFallback(std::string reason) {
  fallbackReason = std::move(reason);
  ++stats.fallbackCalls;
}

Version *Program::selectForCall(PyThreadState *thread, Unit &unit, PyObject *callee, Slots slots,
                                Admission &admission) {
  if (const char *why = whyInterpreted(thread, unit)) {
    fallbackReason = why;
    return nullptr;
  }
  Selection selection = select(unit, 0, callee, slots, admission, /*mayRaise=*/true);
  if (unit.isOnBaseline || PyErr_Occurred())
    return selection.version;
  if (selection.isGuardFailure)
    return refuse(nearestMiss(unit, callee, slots));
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

GuardRecord Program::nearestMiss(const Unit &unit, PyObject *callee, Slots slots) const {
  std::pair<GuardRecord, unsigned> nearest;
  for (const Version *version : std::vector(unit.start.versions))
    if (auto miss = version->guard.explain(version->tables, unit.info, callee, slots);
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

PyObject *BoundCall::runInCPython(PyObject *code) const {
  auto owned = llvm::map_to_vector<8>(slots, Ref::borrow<PyObject>);
  release();
  return cpython::evaluate(function, code, 0, owned);
}

bool Program::bind(PyObject *callee, CallArguments arguments, BoundArguments &bound) {
  if (bound.bind(callee, source.get(), arguments.values, arguments.count, arguments.names))
    return true;
  ++stats.guardFailures;
  refuse(argumentCountFailure(rootFor(callee).info, arguments.count, arguments.names));
  return false;
}

PyObject *Program::call(PyObject *callee, CallArguments arguments,
                        llvm::function_ref<void()> release, Attempt natively) {
  BoundArguments bound;
  if (!bind(callee, arguments, bound)) {
    if (PyErr_Occurred())
      return nullptr;
    ++stats.fallbackCalls;
    // The arguments do not fit, so CPython is left to raise its own TypeError.
    return arguments.passTo(function ? function : callee);
  }
  auto releaseAll = [&] {
    bound.release();
    if (release)
      release();
  };
  BoundCall call{callee, bound.slots(), releaseAll};
  // A generator asks for native code when it is resumed.
  if (const Unit &unit = rootFor(callee); unit.info.isGenerator)
    return call.runInCPython(unit.isTrampoline ? trampoline : source.get());
  std::optional<PyObject *> result = natively ? natively(call) : callNatively(call);
  return result ? *result : call.runInCPython(source.get());
}

std::optional<PyObject *> Program::callNatively(const BoundCall &call, Verifier verifier) {
  if (std::optional<PyObject *> result = verifier ? std::nullopt : callAgain(call))
    return result;
  if (inReferenceRun)
    return std::nullopt;
  PyThreadState *thread = PyThreadState_Get();
  bool isDeclined = false;
  PyObject *result = withRoomToNest(thread, [&]() -> PyObject * {
    Admission admission;
    Version *version =
        selectForCall(thread, rootFor(call.function), call.function, call.slots, admission);
    if (!version) {
      std::optional<PyObject *> value = PyErr_Occurred() ? nullptr : callInBaseline(call);
      isDeclined = !value;
      return value.value_or(nullptr);
    }
    if (verifier &&
        (!std::exchange(version->isVerified, true) || options.verify == Options::Verify::Always))
      return verifier();
    // Its time may all go to Python code that C calls, which its probes would never see.
    std::optional<tiering::Visit> visit;
    if (version->suitsBaseline)
      visit.emplace(*this);
    else if (!verifier)
      makeReady(thread, *version);
    ++stats.nativeCalls;
    uint64_t exitsBefore = stats.exits();
    PyObject *value = Driver(*this, thread).run(*version, call.function, admission, call.release);
    pvjitTrimSpareInstances();
    stats.completedCalls += stats.exits() == exitsBefore ? 1 : 0;
    return value;
  });
  stats.fallbackCalls += isDeclined ? 1 : 0;
  return isDeclined ? std::nullopt : std::optional(result);
}

std::optional<PyObject *> Program::callInBaseline(const BoundCall &call) {
  Unit &unit = rootFor(call.function);
  if (!unit.isOnBaseline || whyInterpreted(PyThreadState_Get(), unit))
    return std::nullopt;
  tiering::Visit visit(*this);
  if (!visit || !baseline::accepts(call.function, source.get())) {
    fallbackReason = "another frame evaluator is in use, or there is too little memory";
    return std::nullopt;
  }
  auto owned = llvm::map_to_vector<8>(call.slots, Ref::borrow<PyObject>);
  call.release();
  ++stats.nativeCalls;
  uint64_t exitsBefore = stats.exits();
  PyObject *result = baseline::resume(call.function, source.get(), 0, owned);
  stats.completedCalls += stats.exits() == exitsBefore ? 1 : 0;
  return result;
}

std::optional<PyObject *> Program::callOptimised(Unit &unit, const BoundCall &call) {
  PyThreadState *thread = PyThreadState_Get();
  Admission admission;
  Version *version = whyInterpreted(thread, unit)
                         ? nullptr
                         : select(unit, 0, call.function, call.slots, admission).version;
  if (!version)
    return std::nullopt;
  PyObject *result = Driver(*this, thread).run(*version, call.function, admission, call.release);
  pvjitTrimSpareInstances();
  return result;
}

void Program::makeReady(PyThreadState *thread, Version &version) {
  // A version is cached only once two calls in a row have wanted it, or calls that alternate would
  // each rebuild the cache.
  if (std::exchange(lastCalled, &version) != &version ||
      (ready && (ready->isRunning || &ready->activation.version == &version)))
    return;
  ready = std::make_unique<ReadyCall>(*this, thread, version);
  ready->unit = root;
}

[[gnu::flatten]] std::optional<PyObject *> Program::callAgain(const BoundCall &call) {
  ReadyCall *again = ready.get();
  if (!again || again->isRunning || !again->unit->isFor(call.function, source.get()) ||
      referenceRuns != 0 || verdict.status == OracleStatus::Mismatch ||
      again->activation.version.isOutdated || again->activation.version.exits.needsWatching())
    return std::nullopt;
  VersionActivation &activation = again->activation;
  Admission &admission = again->admission;
  const Version &version = activation.version;
  again->isRunning = true;
  // The guard first, since it may run Python code.
  if (!version.guard.admit(version.tables, call.function, call.slots, admission) ||
      !activation.begin()) {
    admission.captured.clear();
    again->isRunning = false;
    return std::nullopt;
  }

  ++stats.nativeCalls;
  uint64_t exitsBefore = stats.exits();
  activation.running = call.function;
  PyObject *result = activation.enter(call.release);
  if (!activation.exited.empty())
    result = Driver(*this, activation.thread).carryOn(activation);
  else
    activation.version.exits.noteCompleted();
  cpython::allowReentry(activation.thread, -1);
  pvjitTrimSpareInstances();
  activation.observations = 0;
  stats.completedCalls += stats.exits() == exitsBefore ? 1 : 0;
  again->isRunning = false;
  return result;
}

PyObject *Program::finishFrame(Unit &unit, PyObject *callee, unsigned instruction,
                               std::vector<Ref> slots, TakeBack takeBack) {
  PyThreadState *thread = PyThreadState_Get();
  if (unit.info.isModule)
    addStopsAround(unit, instruction);
  PyObject *result = withRoomToNest(thread, [&] {
    return Driver(*this, thread)
        .finish({Ref::borrow(callee), &unit, instruction, std::move(slots)}, takeBack);
  });
  pvjitTrimSpareInstances();
  return result;
}

bool Program::compileFor(CallArguments arguments) {
  PyThreadState *thread = PyThreadState_Get();
  BoundArguments bound;
  Admission admission;
  if (!bind(function, arguments, bound))
    return !PyErr_Occurred();
  Unit &unit = rootFor(function);
  PyObject *none = Py_None;
  withRoomToNest(thread, [&] {
    // A generator's code is entered with what it is sent.
    selectForCall(thread, unit, function, unit.info.isGenerator ? Slots(none) : bound.slots(),
                  admission);
    return nullptr;
  });
  return !PyErr_Occurred();
}

bool Program::leavesToBaseline(llvm::ArrayRef<PyObject *> arguments, const Version &caller) const {
  // Code on numbers and arrays needs no profile, so its first version is its best.
  auto isObject = [](PyObject *argument) {
    return Classifier().classify(argument).kind == ValueType::Object;
  };
  return isTiered &&
         (static_cast<Unit *>(caller.tables.codes.lookup(RootFunctionId))->isOnBaseline ||
          (llvm::any_of(arguments, isObject) && llvm::none_of(arguments, numpy::isArray)));
}

bool Program::passesCallback(llvm::ArrayRef<PyObject *> operands) {
  auto isOwn = [&](PyObject *object) {
    return PyFunction_Check(object) && !programOf(object) && !isLibraryCode(object);
  };
  auto wrapsFunction = [](PyObject *object) {
    return PyType_HasFeature(Py_TYPE(object), Py_TPFLAGS_HEAPTYPE) && Py_TYPE(object)->tp_call;
  };
  if (PyFunction_Check(operands.front()) && !isLibraryCode(operands.front()))
    return false;
  return numpy::isVectorizer(operands.front()) ||
         (wrapsFunction(operands.front()) &&
          llvm::StringRef(Py_TYPE(operands.front())->tp_name).starts_with("functools.")) ||
         llvm::any_of(operands.drop_front(), [&](PyObject *argument) {
           return isOwn(PyMethod_Check(argument) ? PyMethod_GET_FUNCTION(argument) : argument) ||
                  (wrapsFunction(argument) && !PyType_Check(argument));
         });
}

PyObject *Program::callFromNative(llvm::MutableArrayRef<PyObject *> operands, PyObject *names,
                                  const Version &caller) {
  PyObject *callee = operands.front();
  if (PyMethod_Check(callee) && PyFunction_Check(PyMethod_GET_FUNCTION(callee))) {
    llvm::SmallVector<PyObject *, 8> all = {Py_NewRef(PyMethod_GET_FUNCTION(callee)),
                                            Py_NewRef(PyMethod_GET_SELF(callee))};
    for (PyObject *&argument : operands.drop_front())
      all.push_back(std::exchange(argument, nullptr));
    Py_CLEAR(operands.front());
    PyObject *result = callFromNative(all, names, caller);
    llvm::for_each(all, pvjitReleaseOptional);
    return result;
  }
  PyThreadState *thread = PyThreadState_Get();
  CallArguments arguments{operands.data() + 1,
                          operands.size() - 1 - (names ? PyTuple_GET_SIZE(names) : 0), names};
  if (isTiered && !names && numpy::isVectorizer(callee))
    if (Ref result = mapAsVectorizer(*this, callee, operands.drop_front());
        result || PyErr_Occurred())
      return result.release();
  std::optional<tiering::Visit> forCallbacks;
  if (isTiered && passesCallback(operands))
    forCallbacks.emplace(*this);
  if (!PyFunction_Check(callee))
    return arguments.passTo(callee);
  if (!programOf(callee) && leavesToBaseline(operands.drop_front(), caller))
    if (tiering::Visit visit(*this); visit) {
      llvm::SmallVector<PyObject *, 8> taken(operands);
      llvm::fill(operands, nullptr);
      return baseline::callFunction(taken.data() + 1, taken.size() - 1, callee, thread, names);
    }
  Ref code = Ref::borrow(PyFunction_GET_CODE(callee));
  Unit *unit = ownFunction(callee) ? unitOf(callee) : nullptr;
  if (unit && (unit->info.isGenerator || whyInterpreted(thread, *unit)))
    unit = nullptr;
  if (unit)
    code = unit->owner;
  BoundArguments bound;
  if (!bound.bind(callee, code.get(), arguments.values, arguments.count, names))
    return arguments.passTo(callee);
  auto release = [&] {
    bound.release();
    for (PyObject *&argument : operands.drop_front())
      pvjitReleaseOptional(std::exchange(argument, nullptr));
  };

  if (unit && unit->callsUntilHot > 0 &&
      llvm::none_of(bound.slots(), [&](PyObject *value) { return ownFunction(value); })) {
    --unit->callsUntilHot;
    unit = nullptr;
  }
  return withRoomToNest(thread, [&] {
    Admission admission;
    if (Version *version =
            unit ? select(*unit, 0, callee, bound.slots(), admission).version : nullptr)
      return Driver(*this, thread).run(*version, callee, admission, release);
    return baseline::isIntercepted(callee, thread) ||
                   (reinterpret_cast<PyCodeObject *>(code.get())->co_flags & CO_OPTIMIZED) == 0
               ? arguments.passTo(callee)
               : BoundCall{callee, bound.slots(), release}.runInCPython(code.get());
  });
}

} // namespace pvjit
