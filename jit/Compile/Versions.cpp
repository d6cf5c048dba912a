// Finds the version for some arguments, or has one made.
#include "JitTuning.h"
#include "Tiering/Tiering.h"

#include "pvjit/ABI/Limits.h"
#include "pvjit/Jit/Dispatch/Program.h"
#include "pvjit/Runtime/Frames/MachineStack.h"

namespace pvjit {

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

/// Learns from the entry's last version, which has not admitted a call.
void Program::noteMismatch(Unit &unit, Entry &entry, PyObject *callee) {
  stats.guardFailures += root && &entry == &root->start ? 1 : 0;
  const Assumptions &last = entry.versions.back()->guard.assumptions();
  const Assumption *first = last.holdings.haveLostOne() ? nullptr : last.firstFailure(callee);
  // After a failure, only what is in the callee's own globals is sure to be there still.
  for (const Assumption &each : last.entries)
    if (&each == first ||
        (each.isFixed && each.source.kind == Source::Global && each.source.holder == unit.globals &&
         each.source.builtins == unit.builtins && !each.accepts(each.current(callee))))
      noteChange(each.source, /*inMidCall=*/false);
  dropLostVersions(entry);
}

void Program::moveToBaseline(Unit &unit) {
  unit.isOnBaseline = true;
  auto retire = [](Entry &entry) {
    llvm::erase_if(entry.versions, [](Version *version) {
      version->isOutdated |= version->suitsBaseline;
      return version->suitsBaseline;
    });
  };
  retire(unit.start);
  llvm::for_each(llvm::make_second_range(unit.continuations), retire);
}

Program::Selection Program::select(Unit &unit, unsigned instruction, PyObject *callee, Slots slots,
                                   Admission &admission, bool mayRaise) {
  Entry &entry = instruction == 0 ? unit.start : unit.continuations[instruction];
  if (unit.isGivenBack)
    return {};
  if (entry.pending)
    installVersion(entry);
  Version *found = find(entry, callee, slots, admission);
  if (found && !found->isOutdated && found->exits.takeRest())
    return {.isResting = true};
  bool mayCompile = !isTranslating && entry.failure.empty() && unit.refusal.empty();
  if (found && !(found->isOutdated && mayCompile && entry.recompiles < limits::recompilesPerEntry))
    return {found};
  if (unit.isOnBaseline && (entry.pending || !unit.isHot || !mayCompile || !tiering::mayCompile()))
    return {found};
  if (entry.pending && !isTranslating) {
    // What another thread is compiling may serve this one too.
    awaitVersion(entry, /*isOwn=*/false, mayRaise);
    return entry.pending || PyErr_Occurred()
               ? Selection()
               : select(unit, instruction, callee, slots, admission, mayRaise);
  }
  if (!found && !entry.versions.empty())
    noteMismatch(unit, entry, callee);
  if (!found && entry.versions.size() >= limitOf(entry))
    return {.isGuardFailure = !unit.isOnBaseline};
  if (mayCompile && !entry.pending)
    runWithAmpleStack([&] {
      if (beginVersion(unit, entry, instruction, callee, slots, found))
        awaitVersion(entry, /*isOwn=*/true, mayRaise);
    });
  return {PyErr_Occurred() ? nullptr : find(entry, callee, slots, admission)};
}

} // namespace pvjit
