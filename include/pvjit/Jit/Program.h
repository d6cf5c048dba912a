// One jitted function, with every version of it and of its callees.
#pragma once

#include "pvjit/Frontend/Translation.h"
#include "pvjit/Guards/EntryGuard.h"
#include "pvjit/Jit/ExitRecord.h"
#include "pvjit/Jit/Probe.h"
#include "pvjit/Pipeline/Loader.h"

#include <list>

namespace pvjit {

struct ReadyCall;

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
  /// Program::lessonCount when it was compiled.
  unsigned lessonsKnown = 0;
  /// Something has since been learned, so it is compiled again when it is next wanted.
  bool isOutdated = false;
  bool isVerified = false;
  /// It speculates on what probes have seen.
  bool isHot = false;
  /// LLVM has not optimised it.
  bool isDraft = false;
  /// One of its probes has met something new.
  bool hasLearned = false;
  /// How often its entry had been compiled again.
  unsigned generation = 0;
  uint64_t observations = 0;
  unsigned misses = 0;
  ExitRecord exits;
  /// Roughly the milliseconds that it took to compile, but the same on every machine.
  unsigned weight = 1;
};

/// The versions that start at one instruction.
struct Entry {
  std::vector<Version *> versions;
  unsigned recompiles = 0;
  unsigned drafts = 0;
  /// For how long CPython has gone on from here for want of a version.
  double secondsLost = 0;
  /// Why compiling failed, after which it is not tried again.
  std::string failure;
};

struct SiteHistory {
  Feedback feedback;
  /// Program::lessonCount when the feedback last changed.
  unsigned learnedAt = 0;
  unsigned exitsSinceLearning = 0;
  std::map<ExitReason, uint64_t> exits;
};

struct Unit : PythonCode {
  using PythonCode::PythonCode;

  Entry start;
  std::map<unsigned, Entry> continuations;
  std::map<unsigned, SiteHistory> history;
  /// Calls still to come before it is compiled as a callee.
  unsigned callsUntilHot = 0;
  /// By the number that `probeOf` gives.
  std::map<unsigned, Probe> probes;
  uint64_t observations = 0;
  bool isHot = false;
  /// Its last speculating version ran long, and learned nothing. The next need not be a draft.
  bool isSteady = false;
  /// For a generator, what its last resumption used.
  std::shared_ptr<ReadyCall> ready;
  /// How many of its generators are being resumed natively.
  unsigned resuming = 0;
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

class Program {
public:
  Program(PyObject *function, Options options);
  ~Program();

  /// A call of the jitted function. `verifier`, if given, makes the calls that are to be verified.
  using Verifier = llvm::function_ref<PyObject *()>;
  PyObject *call(CallArguments arguments, Verifier verifier = nullptr);
  /// The same without a verifier or keywords, and quickest if the last call's version will do.
  PyObject *callAgain(PyObject *const *values, size_t count);
  /// False with an exception set if the options make it an error not to have a version.
  bool compileFor(CallArguments arguments);
  /// A call from native code.
  PyObject *callFromNative(PyObject *callee, CallArguments arguments);

  /// Runs the rest of a frame that began in CPython, from a loop header. `slots` are its locals,
  /// cells and free variables and then its stack. Returns what the frame returns, or null if it
  /// raises. The frame is offered to `takeBack` whenever it is out of native code, and if that
  /// takes it the result is null with no exception.
  using TakeBack = llvm::function_ref<bool(SuspendedFrame &, bool hasNoVersion)>;
  PyObject *finishFrame(PyObject *callee, unsigned instruction, std::vector<Ref> slots,
                        TakeBack takeBack);

  /// Resumes a real generator of one of its functions, as `PyIter_Send` does. `exited` is set if it
  /// left native code.
  PySendResult resume(Unit &unit, PyObject *generator, PyObject *sent, PyObject **result,
                      bool &exited, Consumer consumer);

  Record record();
  std::string details();
  /// The notes that `details` has on each line, as JSON.
  std::string annotations();
  std::string listing() const;

  // For the compiler's host.
  /// The plain function behind an object, if it is this program's to compile.
  PyObject *ownFunction(PyObject *object, bool evenFromLibrary = false);
  /// Null if there are too many.
  Unit *unitOf(PyObject *function);
  /// How often what a source holds has been found changed. In mid-call counts as always.
  unsigned changesOf(const Source &source) const;
  void compileKernelOf(Version &version, uint32_t site);
  void noteChange(const Source &source, bool inMidCall);
  /// Whether so many versions differ by a function among their arguments that they should stop.
  bool isCrowded(const Entry &entry) const { return entry.versions.size() * 2 > limitOf(entry); }

  PyObject *const function;
  const Options options;
  const Sharing sharing;
  /// The object that owns this, or null if it lasts as long as the process.
  PyObject *owner = nullptr;
  Keeper keeper;
  Stats stats;
  Verdict verdict;
  /// Counts towards the next forced exit.
  uint64_t checksVisited = 0;
  uint64_t observationCount = 0;
  /// For tests: the stats count only the making of a generator.
  uint64_t nativeResumptions = 0;
  /// While it is set, running code exits at its next poll, and calls go to CPython.
  bool isPaused = false;
  /// The fewest calls after which a callee that is not inlined is compiled.
  unsigned callsBeforeCalleeCompile = 0;

private:
  friend class Audit;
  friend class Driver;
  friend class VersionActivation;

  struct Selection {
    Version *version = nullptr;
    /// There is none because every version's guards fail, and no more may be compiled.
    bool isGuardFailure = false;
    /// There is one, but it has lately been slower than CPython.
    bool isResting = false;
  };

  static constexpr const char *keptExiting =
      "native code kept exiting at once, which was slower than CPython";

  Unit &rootUnit();
  unsigned limitOf(const Entry &entry) const;
  /// Null if CPython has to run it whatever the arguments.
  const char *whyInterpreted(PyThreadState *thread) const;
  Version *find(const Entry &entry, PyObject *callee, Slots slots, Admission &admission) const;
  /// Finds a version that admits the slots, compiling one if need be.
  Selection select(Unit &unit, unsigned instruction, PyObject *callee, Slots slots,
                   Admission &admission);

  /// Null if the call goes to CPython, or with an exception set if the options forbid that.
  Version *selectForCall(PyThreadState *thread, CallArguments arguments, BoundArguments &bound,
                         Admission &admission);
  GuardRecord nearestMiss(const Unit &unit, Slots slots) const;
  Version *refuse(const GuardRecord &failure);

  Version *compileVersion(Unit &unit, Entry &entry, unsigned instruction, PyObject *callee,
                          Slots slots);
  /// What the generator can be resumed with at once, or null.
  ReadyCall *readyToResume(Unit &unit, PyObject *sent);
  void makeReady(PyThreadState *thread, Version &version, CallArguments arguments);
  bool isLibraryCode(PyObject *callee);
  std::vector<unsigned> stopsOf(const Unit &unit);
  static void addStopsAround(Unit &unit, unsigned instruction);

  llvm::DenseMap<std::pair<PyObject *, PyObject *>, std::unique_ptr<Unit>> units;
  bool disabled;
  Unit *root = nullptr;
  /// Outdated versions stay, since a frame may still be running in one.
  std::list<Version> versions;
  std::unique_ptr<ReadyCall> ready;
  const Version *lastCalled = nullptr;
  std::map<Source, unsigned> changes;
  llvm::DenseMap<PyObject *, bool> libraryGlobals;
  unsigned lessonCount = 0;
  /// The last speculating version to be outdated was not steady.
  bool isLearning = false;
  double compileTimeMs = 0;
  std::string fallbackReason;
};

/// Calls a function with every jitted function that it reaches running in CPython too.
PyObject *runReference(PyObject *function, CallArguments arguments);

/// The class pvjit.CompileError.
PyObject *compileErrorClass();

} // namespace pvjit
