// One jitted function, with every version of it and of its callees.
#pragma once

#include "pvjit/Frontend/Translation.h"
#include "pvjit/Guards/EntryGuard.h"
#include "pvjit/Jit/Feedback/ExitRecord.h"
#include "pvjit/Jit/Feedback/Probe.h"
#include "pvjit/Jit/Tiering/Policy.h"
#include "pvjit/Pipeline/Loader.h"
#include "llvm/ADT/DenseSet.h"

#include <list>
#include <variant>

namespace pvjit {

struct PendingVersion;
struct ReadyCall;
class VersionActivation;

/// Native code for one entry point and one set of types.
struct Version {
  Tables tables;
  EntryGuard guard;
  LoadedCode code;
  /// The kernels for threads that have been compiled, by site, and what they are compiled from.
  std::map<uint32_t, LoadedCode> kernels;
  std::string bitcode;
  std::set<Remark> remarks;
  std::string listing;
  /// Program::feedbackEpoch when the version was compiled. Later feedback is not reflected in it.
  unsigned compiledAtEpoch = 0;
  /// Feedback or an assumption has changed since, so it is compiled again when it is next wanted.
  bool isOutdated = false;
  bool isVerified = false;
  /// It speculates on what probes have seen.
  bool isHot = false;
  /// It is a first version on objects, and gives way to the baseline if it runs for long.
  bool suitsBaseline = false;
  /// How often its entry had been compiled again.
  unsigned generation = 0;
  uint64_t observations = 0;
  unsigned misses = 0;
  ExitRecord exits;
  tiering::Showing showing;
  /// Roughly the milliseconds that it took to compile, but the same on every machine.
  unsigned weight = 1;
  /// For standalone code: what it returns, and whether it writes arrays or recurses.
  ValueType result;
  bool writes = false, recurses = false;
};

/// The versions that start at one instruction.
struct Entry {
  std::vector<Version *> versions;
  unsigned recompiles = 0;
  std::shared_ptr<PendingVersion> pending;
  /// For how long CPython has gone on from here for want of a version.
  double secondsLost = 0;
  /// Why compiling failed, after which it is not tried again.
  std::string failure;
};

/// The versions that run without the interpreter, for one list of parameters.
struct StandaloneEntry {
  /// The first so many come from a host, and the rest are defaults.
  std::vector<ValueType> slots;
  unsigned hostArguments = 0;
  Entry entry;
};

struct SiteHistory {
  Feedback feedback;
  /// Program::feedbackEpoch when the feedback last changed.
  unsigned changedAtEpoch = 0;
  unsigned exitsSinceChange = 0;
  std::map<ExitReason, uint64_t> exits;
};

struct Unit : PythonCode {
  using PythonCode::PythonCode;

  Entry start;
  std::map<unsigned, Entry> continuations;
  std::list<StandaloneEntry> standalones;
  /// How many elements it has been mapped over.
  int64_t mappedElements = 0;
  std::map<unsigned, SiteHistory> history;
  /// Calls still to come before it is compiled as a callee.
  unsigned callsUntilHot = 0;
  /// By the number that `probeOf` gives.
  std::map<unsigned, Probe> probes;
  uint64_t observations = 0;
  bool isHot = false;
  /// The baseline runs it wherever it has no version, so nothing waits for one.
  bool isOnBaseline = false;
  /// Its versions were slower than the baseline, which now has it for good.
  bool isGivenBack = false;
  /// For a generator, what its last resumption used.
  std::shared_ptr<ReadyCall> ready;
  /// One of its generators is being resumed natively.
  bool isResuming = false;
  /// It is the trampoline of a jitted generator, whose runs count as the program's calls.
  bool isTrampoline = false;
};

/// A vectorcall's arguments.
struct CallArguments {
  PyObject *const *values;
  size_t count;
  PyObject *names;

  size_t total() const { return count + (names ? PyTuple_GET_SIZE(names) : 0); }
  PyObject *passTo(PyObject *callee) const {
    return PyObject_Vectorcall(callee, values, count, names);
  }
};

/// A call whose arguments have been bound.
struct BoundCall {
  PyObject *function;
  Slots slots;
  /// Drops the caller's references, so that an argument dies when the callee lets go of it.
  llvm::function_ref<void()> release;

  PyObject *runInCPython(PyObject *code) const;
};

/// Holds no reference to a function object, so each call passes the function that it is for.
class Program {
public:
  Program(PyObject *source, Options options);
  ~Program();

  /// A call of a function with the program's code. Nothing if CPython has to run it. `verifier`,
  /// if given, makes the calls that are to be verified.
  using Verifier = llvm::function_ref<PyObject *()>;
  std::optional<PyObject *> callNatively(const BoundCall &call, Verifier verifier = nullptr);
  /// Binds the arguments, and runs the call in CPython unless `natively` does.
  using Attempt = llvm::function_ref<std::optional<PyObject *>(const BoundCall &)>;
  PyObject *call(PyObject *callee, CallArguments arguments,
                 llvm::function_ref<void()> release = nullptr, Attempt natively = nullptr);
  PyObject *call(CallArguments arguments) { return call(function, arguments); }
  /// False with an exception set if the options make it an error not to have a version.
  bool compileFor(CallArguments arguments);
  /// As Activation::call.
  PyObject *callFromNative(llvm::MutableArrayRef<PyObject *> operands, PyObject *names,
                           const Version &caller);
  /// Runs the call if a version is ready for it, and otherwise may begin to make one.
  std::optional<PyObject *> callOptimised(Unit &unit, const BoundCall &call);
  /// A version of `callee` that runs without the interpreter, or else why there is none. The
  /// admission is given the words that follow those of the parameters.
  std::variant<Version *, std::string>
  selectStandalone(PyObject *callee, llvm::ArrayRef<ValueType> parameters, Admission &admission);
  /// Whether exits have taught something since it was compiled.
  bool hasLearntSince(const Version &version) const {
    return feedbackEpoch > version.compiledAtEpoch;
  }
  /// What the function would return for such arguments, by the frontend's reading.
  ValueType resultFor(CallArguments arguments);
  static void moveToBaseline(Unit &unit);
  /// Shows objects to one of the unit's probes. Returns whether anything was new.
  bool note(Unit &unit, unsigned probe, llvm::ArrayRef<PyObject *> objects);

  void noteFallback(std::string reason);
  static constexpr const char *isWatched = "a debugger, tracer or coverage tool is active";

  /// Runs the rest of a frame that began in the baseline, from a loop header. `slots` are its
  /// locals, cells and free variables and then its stack. Returns what the frame returns, or null
  /// if it raises. The frame is offered to `takeBack` whenever it is out of native code, and if
  /// that takes it the result is null with no exception.
  using TakeBack = llvm::function_ref<bool(SuspendedFrame &, bool needsInterpreter)>;
  PyObject *finishFrame(Unit &unit, PyObject *callee, unsigned instruction, std::vector<Ref> slots,
                        TakeBack takeBack);

  /// As Activation::resume.
  PySendResult resume(PyObject *generator, PyObject *sent, PyObject **result, Consumer consumer);
  /// Runs the frame of a trampoline that CPython has just resumed, and sends it to a landing pad,
  /// unless CPython has to carry on. False with an exception set if the options forbid that.
  bool resumeInPlace(PyThreadState *thread, cpython::InterpreterFrame frame);

  /// For the function that was last called, or else for `function`.
  Unit &rootUnit();
  Unit &rootFor(PyObject *callee);
  Record record();
  std::string details();
  /// The notes that `details` has on each line, as JSON.
  std::string annotations();
  std::string listing() const;

  // For the compiler's host.
  /// The plain function behind an object, if it is this program's to compile.
  PyObject *ownFunction(PyObject *object, bool evenFromLibrary = false);
  /// Null if there are too many.
  Unit *unitOf(PyObject *function, PyObject *code);
  /// For a jitted function, that of its original code.
  Unit *unitOf(PyObject *function);
  PyObject *prototypeOf(PyObject *model, PyObject *code);
  /// How often a source has been found changed. After a change in mid-call it is UINT_MAX.
  unsigned changesOf(const Source &source) const;
  void compileKernelOf(Version &version, uint32_t site);
  void noteChange(const Source &source, bool inMidCall);
  /// Whether the entry has so many versions that new ones should not specialise on which function
  /// an argument is.
  bool isCrowded(const Entry &entry) const { return entry.versions.size() * 2 > limitOf(entry); }

  const Ref source;
  /// The original function and the code that replaces its own, for as long as a member has them.
  PyObject *function = nullptr, *trampoline = nullptr;
  const Options options;
  const Sharing sharing;
  Stats stats;
  Verdict verdict;
  /// Counts towards the next forced exit.
  uint64_t checksVisited = 0;
  /// How often a driver has entered a version.
  uint64_t runsBegun = 0;
  /// Only for tests, since `stats` counts a generator once however often it is resumed.
  uint64_t nativeResumptions = 0;
  /// It is a jitted function's, and not one that `pvjit run` has made.
  bool isJitted = false;
  /// Its options ask for nothing but speed, so it may leave code to the baseline.
  const bool isTiered;

private:
  friend class Driver;
  friend class Resumer;
  friend class VersionActivation;

  struct Selection {
    Version *version = nullptr;
    /// There is no version: every one's guards fail, and no more may be compiled.
    bool isGuardFailure = false;
    /// A version fits, but it has lately been slower than CPython.
    bool isResting = false;
  };

  static constexpr const char *keptExiting =
      "native code kept exiting at once, which was slower than CPython";

  unsigned limitOf(const Entry &entry) const;
  /// Why CPython has to run the unit whatever the arguments, or null.
  const char *whyInterpreted(PyThreadState *thread, const Unit &unit) const;
  Version *find(const Entry &entry, PyObject *callee, Slots slots, Admission &admission) const;
  /// Finds a version that admits the slots, compiling one if need be. With `mayRaise`, a signal
  /// handler may run meanwhile, and leave an exception set.
  Selection select(Unit &unit, unsigned instruction, PyObject *callee, Slots slots,
                   Admission &admission, bool mayRaise = false);

  /// Null if the call goes to CPython, or with an exception set if the options forbid that.
  Version *selectForCall(PyThreadState *thread, Unit &unit, PyObject *callee, Slots slots,
                         Admission &admission);
  /// False if the arguments do not fit, with an exception set if the options make that an error.
  bool bind(PyObject *callee, CallArguments arguments, BoundArguments &bound);
  /// The fast path, an inline cache of the last call's version. Nothing if that version does not
  /// fit.
  std::optional<PyObject *> callAgain(const BoundCall &call);
  GuardRecord nearestMiss(const Unit &unit, PyObject *callee, Slots slots) const;
  void dropLostVersions(Entry &entry);
  Version *refuse(const GuardRecord &failure);

  void noteMismatch(Unit &unit, Entry &entry, PyObject *callee);
  /// Runs the frontend. For a unit that is on the baseline, the rest goes on in the background.
  /// Returns whether it is left for this thread to see to.
  bool beginVersion(Unit &unit, Entry &entry, unsigned instruction, PyObject *callee, Slots slots,
                    Version *replaced, const StandaloneEntry *standalone = nullptr);
  /// Lets other threads run meanwhile. `isOwn` if this thread has begun the version.
  void awaitVersion(Entry &entry, bool isOwn, bool mayRaise);
  /// Takes the pending version in, if it is ready.
  void installVersion(Entry &entry);
  /// Nothing if CPython has to run it.
  std::optional<PyObject *> callInBaseline(const BoundCall &call);
  /// Whether a callee that has not been inlined is better left to the baseline.
  bool leavesToBaseline(llvm::ArrayRef<PyObject *> arguments, const Version &caller) const;
  /// Whether the callee may call the program's own functions in its turn.
  bool passesCallback(llvm::ArrayRef<PyObject *> operands);
  /// Null if the generator is better left to CPython.
  Unit *unitToResume(cpython::InterpreterFrame frame, bool isOwn);
  void makeReady(PyThreadState *thread, Version &version);
  bool isLibraryCode(PyObject *callee);
  std::vector<unsigned> stopsOf(const Unit &unit);
  static void addStopsAround(Unit &unit, unsigned instruction);

  /// Code, globals and builtins, and the flags of a generator's trampoline.
  using Key = std::tuple<PyObject *, PyObject *, PyObject *, int>;
  llvm::DenseMap<Key, std::unique_ptr<Unit>> units;
  std::map<Key, Prototype> prototypes;
  /// The top-level package of the first function that was called.
  std::string package;
  Unit *lastResumed = nullptr;
  /// The addresses of generators that have exited, and so no longer count as completed calls.
  llvm::DenseSet<PyObject *> exitedGenerators;
  bool disabled;
  Unit *root = nullptr;
  /// Outdated versions stay, since a frame may still be running in one.
  std::list<Version> versions;
  std::unique_ptr<ReadyCall> ready;
  const Version *lastCalled = nullptr;
  std::map<Source, unsigned> changes;
  llvm::DenseMap<PyObject *, bool> libraryGlobals;
  unsigned feedbackEpoch = 0;
  /// The frontend is not re-entrant, and a question that it asks may run Python code.
  static bool isTranslating;
  double compileTimeMs = 0;
  std::string fallbackReason;
};

/// Calls a function with every jitted function that it reaches running in CPython too.
PyObject *runReference(PyObject *function, CallArguments arguments);

/// The class pvjit.CompileError.
PyObject *compileErrorClass();

} // namespace pvjit
