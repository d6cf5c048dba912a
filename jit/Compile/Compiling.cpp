// Makes versions. Only the frontend, which reads live objects, and the linker need the GIL.
#include "Environment.h"
#include "JitTuning.h"
#include "LiveHost.h"
#include "PendingVersion.h"
#include "Tiering/Precedents.h"
#include "Tiering/Tiering.h"

#include "pvjit/Runtime/CPython/CPython.h"
#include "pvjit/Runtime/Frames/MachineStack.h"
#include "pvjit/Runtime/Helpers/Primitives.h"

#include "llvm/ADT/ScopeExit.h"
#include "llvm/ADT/SmallVectorExtras.h"
#include "llvm/Support/SaveAndRestore.h"

namespace pvjit {
namespace {

using tiering::Clock;

/// Where numbers, tuples and None come in turn, one version that takes any object will do for all.
void generalise(std::vector<ValueType> &slots, llvm::ArrayRef<ValueType> earlier) {
  std::function<bool(const ValueType &)> isPlain = [&](const ValueType &type) {
    return !llvm::is_contained(
               {ValueType::Unbound, ValueType::Array, ValueType::Scalar, ValueType::Lazy},
               type.kind) &&
           llvm::all_of(type.fields, isPlain);
  };
  for (auto [type, other] : llvm::zip(slots, earlier))
    if (type != other && isPlain(type))
      type = {.kind = ValueType::Object, .detail = anyObject};
}

Policy policyFor(const Version &version, const Options &options) {
  bool isEager = options.testing.eager;
  return {.isHot = version.isHot,
          .runsToInline = isEager ? 1 : tuning::runsToInline,
          .runsToPrune = version.generation > tuning::recompilesWhilePruning ? UINT64_MAX
                         : isEager ? tuning::eagerRunsToPrune
                                   : tuning::runsToPrune};
}

/// So that the frontend finds the answers cached, and no finaliser runs in its midst.
void askNumPyAhead() {
  if (numpy::isLoaded()) {
    numpy::mayOmitWarnings();
    numpy::quirks();
  }
}

double inMilliseconds(Clock::duration time) {
  return std::chrono::duration<double, std::milli>(time).count();
}

std::shared_ptr<Job> jobFor(Translated translated,
                            std::shared_ptr<PendingVersion::Product> product) {
  return std::make_shared<Job>([translated = std::move(translated), product = std::move(product)](
                                   const std::atomic<bool> &isCancelled) mutable {
    if (llvm::Error error = std::move(translated).finish(isCancelled).moveInto(product->object))
      product->failure = llvm::toString(std::move(error));
    if (isCancelled)
      product->failure.clear();
  });
}

void fillTables(Tables &tables, std::vector<Site> sites) {
  tables.sites = std::move(sites);
  for (const Site &site : tables.sites)
    tables.siteCodes.push_back(llvm::map_to_vector<2>(site.frames, [&](const FrameLayout &frame) {
      return tables.codes.lookup(frame.function);
    }));
  tables.paces = std::make_unique<Pace[]>(tables.sites.size());
  tables.tallies = std::make_unique<Tally[]>(tables.sites.size());
  tables.kernels = std::make_unique<std::atomic<ParallelKernel>[]>(tables.sites.size());
  tables.loans = std::make_unique<std::unique_ptr<Loan>[]>(tables.sites.size());
}

} // namespace

bool Program::isTranslating = false;

bool Program::beginVersion(Unit &unit, Entry &entry, unsigned instruction, PyObject *callee,
                           Slots slots, Version *replaced, const StandaloneEntry *standalone) {
  Clock::time_point started = Clock::now();
  askNumPyAhead();
  if (isTranslating || entry.pending)
    return false;
  isTranslating = true;
  cpython::NoCollection noFinalisers;
  llvm::scope_exit finish([&] {
    isTranslating = false;
    compileTimeMs += inMilliseconds(Clock::now() - started);
  });

  auto pending = std::make_shared<PendingVersion>();
  pending->replaced = replaced;
  Version &version = pending->version;
  version.compiledAtEpoch = feedbackEpoch;
  version.isHot = unit.isHot && !standalone;
  version.generation = entry.recompiles + (entry.versions.empty() ? 0 : 1);
  LiveHost host(*this, unit, callee, version.tables, /*isStandalone=*/standalone != nullptr);
  EntryPoint point = standalone ? EntryPoint{0, standalone->slots}
                                : host.entryFor(instruction, slots, !isCrowded(entry));
  Policy policy = policyFor(version, options);
  if (standalone)
    policy.hostArguments = standalone->hostArguments;
  if ((!root || &entry != &root->start) &&
      entry.versions.size() >= tuning::versionsBeforeGeneralising)
    generalise(point.slots, entry.versions.front()->guard.slotTypes());
  for (const ValueType &slot : llvm::drop_begin(point.slots, policy.hostArguments.value_or(0)))
    host.countNumbers(slot);
  llvm::Expected<Translated> translated =
      Translated::from(host, point,
                       {hostTarget(), options.fault, options.emit, options.testing,
                        sharing.threads > 1 && !standalone, cacheFor(options, unit.info.name),
                        version.isHot ? inlinedPrimitives() : "", options.nogil, policy});
  if (!translated) {
    entry.failure = llvm::toString(translated.takeError());
    return false;
  }
  version.guard = {std::move(point.slots), host.takeAssumptions(), translated->findings().written};
  version.result = translated->findings().result;
  version.writes = translated->findings().written != 0;
  version.recurses = translated->findings().callsDirectly;
  version.suitsBaseline = isTiered && !version.isHot && !standalone && !unit.info.isGenerator &&
                          translated->findings().observes && !translated->usesArrays();
  if (version.suitsBaseline && translated->size() > tuning::largestFirstVersionOnObjects) {
    // It has no machine code, and stays only for what it tells `explain`.
    version.remarks = translated->findings().remarks;
    versions.push_back(std::move(version));
    ++stats.compilations;
    moveToBaseline(unit);
    return false;
  }
  pending->isSmall = translated->size() <= tuning::largestCompiledInPlace;
  pending->job = jobFor(std::move(*translated), pending->product);
  bool isAwaited = !unit.isOnBaseline || standalone;
  if (isAwaited || pending->job->start(/*mayBeCancelled=*/true))
    entry.pending = std::move(pending);
  else
    entry.failure = "there was no thread to compile on";
  return isAwaited;
}

ValueType Program::resultFor(CallArguments arguments) {
  askNumPyAhead();
  ValueType result;
  if (isTranslating || !rootUnit().refusal.empty())
    return result;
  llvm::SaveAndRestore translating(isTranslating, true);
  cpython::NoCollection noFinalisers;
  runWithAmpleStack([&] {
    Tables tables;
    LiveHost host(*this, rootUnit(), function, tables, /*isStandalone=*/false);
    if (std::optional<Translated> translated = llvm::expectedToOptional(Translated::from(
            host, host.entryFor(0, {arguments.values, arguments.count}, false), {hostTarget()})))
      result = translated->findings().result;
  });
  return result;
}

void Program::awaitVersion(Entry &entry, bool isOwn, bool mayRaise) {
  std::shared_ptr<PendingVersion> pending = entry.pending;
  PyThreadState *thread = PyThreadState_Get();
  bool runsHere = isOwn && (pending->isSmall || !pending->job->start(/*mayBeCancelled=*/false));
  while (!pending->job->isDone()) {
    PyEval_SaveThread();
    runsHere ? pending->job->runHere() : pending->job->waitAtMost(tuning::signalDelay);
    PyEval_RestoreThread(thread);
    ++pvjitEpoch;
    // Where an exception cannot be raised, CPython carries on and runs the handler.
    if (!pending->job->isDone() && cpython::signalIsWaiting(thread) &&
        (!mayRaise || PyErr_CheckSignals() < 0))
      return;
  }
  installVersion(entry);
}

void Program::installVersion(Entry &entry) {
  if (!entry.pending || !entry.pending->job->isDone() || isTranslating)
    return;
  Clock::time_point started = Clock::now();
  cpython::NoCollection noFinalisers;
  std::shared_ptr<PendingVersion> pending = std::move(entry.pending);
  tiering::policy().noteCompilation(pending->job->duration());
  llvm::scope_exit count([&] {
    compileTimeMs += inMilliseconds(pending->job->duration() + (Clock::now() - started));
  });
  std::optional<CompiledObject> &object = pending->product->object;
  entry.failure = pending->product->failure;
  Version &version = pending->version;
  if (!object)
    return;
  runWithAmpleStack([&] {
    if (llvm::Error error = loadObject(object->bytes, allHelpers()).moveInto(version.code))
      entry.failure = llvm::toString(std::move(error));
  });
  if (!version.code.entry)
    return;
  version.weight += object->bytes.size() / tuning::bytesPerMillisecond;
  fillTables(version.tables, std::move(object->sites));
  version.remarks = std::move(object->findings.remarks);
  version.bitcode = std::move(object->bitcode);
  version.listing = std::move(object->listing);
  // What a version inlines shares its tier, so that it does not drop one after an exit.
  const Unit &unit = *static_cast<Unit *>(version.tables.codes.lookup(RootFunctionId));
  for (PythonCode *code : llvm::make_second_range(version.tables.codes)) {
    static_cast<Unit *>(code)->isHot |= version.isHot;
    static_cast<Unit *>(code)->isOnBaseline |= unit.isOnBaseline;
  }
  if (unit.isOnBaseline && entry.versions.empty())
    tiering::remember(unit.object, options, tiering::Precedent::Optimised);
  ++(object->isFromCache ? stats.cacheHits : stats.compilations);
  Version *made = &versions.emplace_back(std::move(version));
  if (auto replaced = llvm::find(entry.versions, pending->replaced);
      replaced != entry.versions.end()) {
    *replaced = made;
    ++entry.recompiles;
  } else {
    entry.versions.push_back(made);
  }
}

void Program::compileKernelOf(Version &version, uint32_t site) {
  if (isTranslating || version.kernels.contains(site))
    return;
  Clock::time_point started = Clock::now();
  llvm::Expected<CompiledObject> object =
      compileKernel(version.bitcode, version.tables.sites[site].kernel,
                    {.testing = options.testing, .cache = cacheFor(options, "")});
  // If it fails, the loop runs on one thread.
  LoadedCode &code = version.kernels[site] =
      llvm::expectedToOptional(object ? loadObject(object->bytes, allHelpers())
                                      : object.takeError())
          .value_or(LoadedCode());
  version.tables.kernels[site] =
      reinterpret_cast<ParallelKernel>(reinterpret_cast<void *>(code.entry));
  compileTimeMs += inMilliseconds(Clock::now() - started);
}

} // namespace pvjit
