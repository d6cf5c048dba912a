#include "Tiering.h"

#include "pvjit/Jit/Dispatch/Program.h"
#include "pvjit/Pipeline/Job.h"
#include "pvjit/Runtime/Threads/Workers.h"

namespace pvjit::tiering {
namespace {

thread_local Program *visiting = nullptr;

} // namespace

Policy &policy() {
  static auto *const only = new Policy(Clock::now, availableCores() > 1);
  return *only;
}

bool mayCompile() { return !Job::anyIsRunning() && policy().mayCompile(); }

Visit::Visit(Program &program)
    : outer(std::exchange(visiting, program.isJitted ? &program : visiting)) {}

Visit::~Visit() { visiting = outer; }

Program *visitor() { return visiting; }

} // namespace pvjit::tiering
