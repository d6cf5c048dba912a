// Finds the version for some arguments, or compiles it.
#include "Environment.h"
#include "JitTuning.h"
#include "LiveHost.h"

#include "pvjit/ABI/Limits.h"

#include "pvjit/Pipeline/Compiler.h"
#include "pvjit/Runtime/Frames/MachineStack.h"

#include "llvm/ADT/ScopeExit.h"
#include "llvm/ADT/SmallVectorExtras.h"

#include <fmt/format.h>

#include <chrono>

namespace pvjit {
namespace {

/// The compiler is not re-entrant, and a question that it asks may run Python code.
bool isCompiling = false;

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

double millisecondsSince(std::chrono::steady_clock::time_point start) {
  return std::chrono::duration<double, std::milli>(std::chrono::steady_clock::now() - start)
      .count();
}

} // namespace

unsigned Program::limitOf(const Entry &entry) const {
  return root && &entry == &root->start ? options.maxSpecializations : tuning::innerVersions;
}

Version *Program::find(const Entry &entry, PyObject *callee, Slots slots,
                       Admission &admission) const {
  // By index, because a guard may run Python code that adds a version.
  for (size_t index = 0; index < entry.versions.size(); ++index) // NOLINT(modernize-loop-convert)
    if (Version *version = entry.versions[index];
        version->guard.admit(version->tables, callee, slots, admission))
      return version;
  return nullptr;
}

/// A version that has lost an object can never run again. It is dropped to make room, as long as
/// the entry may be compiled again.
void Program::dropLostVersions(Entry &entry) {
  llvm::erase_if(entry.versions, [&](const Version *version) {
    bool isDropped = version->guard.assumptions().holdings.haveLostOne() &&
                     entry.recompiles < limits::recompilesPerEntry;
    entry.recompiles += isDropped ? 1 : 0;
    return isDropped;
  });
}

Program::Selection Program::select(Unit &unit, unsigned instruction, PyObject *callee, Slots slots,
                                   Admission &admission) {
  Entry &entry = instruction == 0 ? unit.start : unit.continuations[instruction];
  Version *found = find(entry, callee, slots, admission);
  if (found && !found->isOutdated && found->exits.takeRest())
    return {.isResting = true};
  bool mayCompile = !isCompiling && entry.failure.empty() && unit.refusal.empty();
  if (found && !(found->isOutdated && mayCompile && entry.recompiles < limits::recompilesPerEntry))
    return {found};

  if (!found && !entry.versions.empty()) {
    stats.guardFailures += &unit == root && instruction == 0 ? 1 : 0;
    const Assumptions &last = entry.versions.back()->guard.assumptions();
    const Assumption *first = last.holdings.haveLostOne() ? nullptr : last.firstFailure(callee);
    // After a failure, only what is in the callee's own globals is sure to be there still.
    for (const Assumption &each : last.entries)
      if (&each == first ||
          (each.isFixed && each.source.kind == Source::Global &&
           each.source.holder == unit.globals && each.source.builtins == unit.builtins &&
           !each.accepts(each.current(callee))))
        noteChange(each.source, /*inMidCall=*/false);
    dropLostVersions(entry);
  }
  if (!found && entry.versions.size() >= limitOf(entry))
    return {.isGuardFailure = true};
  Version *made = nullptr;
  if (mayCompile)
    runWithAmpleStack([&] { made = compileVersion(unit, entry, instruction, callee, slots); });
  if (made) {
    // A draft that has only been superseded was not wrong.
    entry.recompiles += found && !(found->isHot && found->isDraft && found->misses == 0) ? 1 : 0;
    entry.drafts += made->isDraft ? 1 : 0;
    if (found)
      std::ranges::replace(entry.versions, found, made);
    else
      entry.versions.push_back(made);
  }
  return {find(entry, callee, slots, admission)};
}

Version *Program::compileVersion(Unit &unit, Entry &entry, unsigned instruction, PyObject *callee,
                                 Slots slots) {
  auto started = std::chrono::steady_clock::now();
  // Asked now so that the compiler finds the answer cached, and a finaliser cannot run in its
  // midst.
  if (numpy::isLoaded()) {
    numpy::mayOmitWarnings();
    numpy::quirks();
  }
  if (isCompiling)
    return nullptr;
  isCompiling = true;
  int collectorWasOn = PyGC_Disable();
  llvm::scope_exit finish([&] {
    if (collectorWasOn != 0)
      PyGC_Enable();
    isCompiling = false;
    compileTimeMs += millisecondsSince(started);
  });

  Version version;
  version.compiledAtEpoch = feedbackEpoch;
  version.isHot = unit.isHot;
  version.generation = entry.recompiles + (entry.versions.empty() ? 0 : 1);

  LiveHost host(*this, unit, callee, version.tables);
  EntryPoint point = host.entryFor(instruction, slots, !isCrowded(entry));
  if ((!root || &entry != &root->start) &&
      entry.versions.size() >= tuning::versionsBeforeGeneralising)
    generalise(point.slots, entry.versions.front()->guard.slotTypes());
  for (const ValueType &slot : point.slots)
    host.countNumbers(slot);
  std::optional<CodeCache> cache = cacheFor(options, unit.info.name);
  const bytecode::Block &block = unit.code.blocks[unit.code.blockOf[instruction]];
  bool isMainEntry = instruction == 0 || (block.isLoopHeader() && block.begin == instruction);
  // A new call starts at the tier that the last one reached, without going through drafts again.
  bool isSteady = (unit.isSteady && isMainEntry) ||
                  (root && &entry == &root->start && unit.isHot && !isFeedbackChanging);
  bool mayDraft = !isSteady && entry.drafts < tuning::draftsPerEntry && options.emit.empty() &&
                  !options.testing.eager;
  llvm::Expected<CompiledObject> object =
      compile(host, point,
              {hostTarget(), options.fault, options.emit, options.testing, sharing.threads > 1,
               cache ? &*cache : nullptr, unit.isHot ? inlinedPrimitives() : "", mayDraft,
               options.nogil, policyFor(version, options)});
  llvm::Expected<LoadedCode> code =
      object ? loadObject(object->bytes, allHelpers()) : object.takeError();
  if (!code) {
    entry.failure = llvm::toString(code.takeError());
    return nullptr;
  }
  version.code = std::move(*code);
  version.isDraft = object->isDraft;
  size_t bytesPerMillisecond =
      version.isDraft ? tuning::draftBytesPerMillisecond : tuning::optimisedBytesPerMillisecond;
  version.weight += object->bytes.size() / bytesPerMillisecond;
  version.tables.sites = std::move(object->sites);
  for (const Site &site : version.tables.sites)
    version.tables.siteCodes.push_back(
        llvm::map_to_vector<2>(site.frames, [&](const FrameLayout &frame) {
          return version.tables.codes.lookup(frame.function);
        }));
  // What a hot version inlines is hot too, so that it does not drop a tier after an exit.
  for (PythonCode *code : llvm::make_second_range(version.tables.codes))
    static_cast<Unit *>(code)->isHot |= version.isHot;
  version.tables.paces = std::make_unique<Pace[]>(version.tables.sites.size());
  version.tables.kernels =
      std::make_unique<std::atomic<ParallelKernel>[]>(version.tables.sites.size());
  version.tables.loans = std::make_unique<std::unique_ptr<Loan>[]>(version.tables.sites.size());
  version.guard = {std::move(point.slots), host.takeAssumptions(), object->findings.written};
  version.remarks = std::move(object->findings.remarks);
  version.bitcode = std::move(object->bitcode);
  version.listing = std::move(object->listing);
  ++(object->isFromCache ? stats.cacheHits : stats.compilations);
  return &versions.emplace_back(std::move(version));
}

void Program::compileKernelOf(Version &version, uint32_t site) {
  if (isCompiling || version.kernels.contains(site))
    return;
  auto started = std::chrono::steady_clock::now();
  std::optional<CodeCache> cache = cacheFor(options, "");
  llvm::Expected<CompiledObject> object =
      compileKernel(version.bitcode, version.tables.sites[site].kernel,
                    {.testing = options.testing, .cache = cache ? &*cache : nullptr});
  // If it fails, the loop runs on one thread.
  LoadedCode &code = version.kernels[site] =
      llvm::expectedToOptional(object ? loadObject(object->bytes, allHelpers())
                                      : object.takeError())
          .value_or(LoadedCode());
  version.tables.kernels[site] =
      reinterpret_cast<ParallelKernel>(reinterpret_cast<void *>(code.entry));
  compileTimeMs += millisecondsSince(started);
}

} // namespace pvjit
