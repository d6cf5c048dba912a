// Finds or makes the versions that run without the interpreter.
#include "Dispatch/Numbers.h"

#include "pvjit/ABI/Limits.h"
#include "pvjit/Jit/Python/JitFunction.h"
#include "pvjit/Runtime/Frames/MachineStack.h"

namespace pvjit {
namespace {

/// As EntryGuard::admit, for all but the host's arguments.
bool admitRest(const Version &version, PyObject *callee, Slots defaults, Admission &admission) {
  const Assumptions &assumptions = version.guard.assumptions();
  llvm::ArrayRef<ValueType> types = version.guard.slotTypes().take_back(defaults.size());
  size_t words = 0;
  for (const ValueType &type : types)
    words += type.wordCount();
  for (const Assumption &entry : assumptions.entries)
    words += entry.isFixed ? 0 : entry.type.wordCount();
  admission.words.assign(words, 0);
  admission.numbers.clear();
  Unboxer unboxer(version.tables.objects.data(), admission.words.data());
  unboxer.numbers = &admission.numbers;
  return llvm::equal(
             types, defaults,
             [&](const ValueType &type, PyObject *value) { return unboxer.unbox(type, value); }) &&
         !assumptions.capture(callee, unboxer, admission.captured);
}

/// Null if it can be used.
const char *whyUnfit(const Version &version) {
  if (!hasForm(version.result))
    return "it does not return None, or a number that fits 64 bits";
  // Other threads would lose their updates of such an array.
  bool hasSharedArray =
      llvm::any_of(version.guard.assumptions().entries,
                   [](const Assumption &each) { return !each.isFixed && !hasForm(each.type); });
  return version.writes && hasSharedArray ? "it writes to memory, and uses a global array"
                                          : nullptr;
}

} // namespace

std::variant<Version *, std::string> Program::selectStandalone(PyObject *callee,
                                                               llvm::ArrayRef<ValueType> parameters,
                                                               Admission &admission) {
  Unit *unit = unitOf(callee);
  if (const char *why = unit ? whyInterpreted(PyThreadState_Get(), *unit) : "it has no room")
    return why;
  const FunctionInfo &info = unit->info;
  if (!unit->refusal.empty())
    return unit->refusal;
  if (options.verify != Options::Verify::Off || options.testing.exitPeriod != 0)
    return "its options have each call checked";
  if (info.isGenerator || info.takesVarArgs || info.takesVarKeywords ||
      parameters.size() > info.positionalCount)
    return "its parameters do not match, or it is a generator";
  std::vector<ValueType> slots = parameters;
  llvm::SmallVector<PyObject *> defaults;
  for (auto index = unsigned(slots.size()); index < info.positionalCount + info.keywordOnlyCount;
       ++index) {
    PyObject *value = defaults.emplace_back(defaultOf(callee, unit->object, index));
    if (!value || !hasForm(slots.emplace_back(Classifier().classify(value))))
      return "a parameter that is not given has no number as its default";
  }

  auto found = llvm::find_if(unit->standalones, [&](const StandaloneEntry &each) {
    return each.slots == slots && each.hostArguments == parameters.size();
  });
  StandaloneEntry &standalone =
      found != unit->standalones.end()
          ? *found
          : unit->standalones.emplace_back(std::move(slots), unsigned(parameters.size()));
  Entry &entry = standalone.entry;
  auto fits = [&] {
    return !entry.versions.empty() && !entry.versions.back()->isOutdated &&
           admitRest(*entry.versions.back(), callee, defaults, admission);
  };
  if (!fits() && entry.failure.empty() && !entry.pending && !isTranslating) {
    if (!entry.versions.empty())
      noteMismatch(*unit, entry, callee);
    entry.versions.clear();
    if (entry.recompiles++ > limits::recompilesPerEntry)
      entry.failure = "what it uses keeps changing";
    else
      runWithAmpleStack([&] {
        if (beginVersion(*unit, entry, 0, callee, {}, nullptr, &standalone))
          awaitVersion(entry, /*isOwn=*/true, /*mayRaise=*/false);
      });
  } else if (entry.pending) {
    awaitVersion(entry, /*isOwn=*/false, /*mayRaise=*/false);
  }
  if (!fits())
    return entry.failure.empty() ? "the compiler was busy" : entry.failure;
  if (const char *why = whyUnfit(*entry.versions.back()))
    return why;
  return entry.versions.back();
}

} // namespace pvjit
