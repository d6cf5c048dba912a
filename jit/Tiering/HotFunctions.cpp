#include "Baseline/Routine.h"

#include "HotFunctions.h"

namespace pvjit::tiering {
namespace {

struct Registry {
  std::list<HotFunction> all;
  llvm::DenseMap<PyObject *, HotFunction *> byCode;
};

/// Never destroyed, since a daemon thread may be in native code at exit.
Registry &registry() {
  static auto *const only = new Registry;
  return *only;
}

HotFunction &add(PyCodeObject *code) {
  return registry().all.emplace_back(textOf(code->co_qualname), textOf(code->co_filename),
                                     code->co_firstlineno);
}

/// Takes over what the baseline has counted.
void account(baseline::Routine &routine) {
  if (!routine.body || routine.body->compilations == 0)
    return;
  HotFunction *known = registry().byCode.lookup(baseline::asObject(routine.code));
  HotFunction &hot = known ? *known : add(routine.code);
  hot.calls += routine.body->calls;
  for (auto [line, entries] : routine.body->loopEntries)
    hot.loops[line] += entries;
  hot.verdict = routine.body->spot.verdict;
}

} // namespace

HotFunction &hotFunctionFor(PyObject *code) {
  HotFunction *&hot = registry().byCode[code];
  if (!hot) {
    hot = &add(baseline::as<PyCodeObject>(code));
    hot->program = std::make_unique<Program>(code, Options());
  }
  return *hot;
}

void keepAccounts() { baseline::accountant = account; }

std::vector<HotFunction *> allHotFunctions() {
  if (std::exchange(baseline::accountant, nullptr))
    baseline::forEachRoutine(account);
  std::vector<HotFunction *> all;
  for (HotFunction &hot : registry().all)
    all.push_back(&hot);
  std::ranges::sort(all, {},
                    [](HotFunction *hot) { return std::tie(hot->file, hot->line, hot->name); });
  return all;
}

void releaseHotFunctions() {
  registry().byCode.clear();
  for (HotFunction &hot : registry().all)
    if (hot.running == 0)
      hot.program.reset();
}

} // namespace pvjit::tiering
