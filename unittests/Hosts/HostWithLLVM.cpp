// A host with a JIT of its own, which compiles by turns with pvjit. Usage: host PYTHON
#include <pvjit/Engine.h>

#include <llvm/AsmParser/Parser.h>
#include <llvm/ExecutionEngine/Orc/LLJIT.h>
#include <llvm/Support/SourceMgr.h>
#include <llvm/Support/TargetSelect.h>

#include <iostream>

namespace {

constexpr const char *source = R"(
import pvjit

def digits(n):
    return sum(len(str(i)) for i in range(n))

decorated = pvjit.jit(digits)
)";

template <typename T>
T valueOf(pvjit::Result<T> result) {
  if (!result) {
    std::cerr << result.error().type << ": " << result.error().message << '\n';
    std::exit(1);
  }
  return std::move(*result);
}

bool hostsJitWorks() {
  auto context = std::make_unique<llvm::LLVMContext>();
  llvm::SMDiagnostic error;
  auto module = llvm::parseAssemblyString("define i32 @answer() { ret i32 42 }", error, *context);
  auto jit = llvm::cantFail(llvm::orc::LLJITBuilder().create());
  llvm::cantFail(jit->addIRModule({std::move(module), std::move(context)}));
  return llvm::cantFail(jit->lookup("answer")).toPtr<int()>()() == 42;
}

bool pvjitWorks(const char *python) {
  pvjit::Engine engine = valueOf(pvjit::Engine::create(python));
  pvjit::Object module = valueOf(engine.loadSource(source));
  pvjit::Function digits = valueOf(engine.function(module, "digits", {.cache = false}));
  // The package and the host have to share one pvjit, whose class the wrapper then has.
  pvjit::Function decorated = valueOf(engine.function(module, "decorated"));
  return std::get<int64_t>(valueOf(digits.call({int64_t(1'000'000)}))) == 5'888'890 &&
         digits.record().stats.nativeCalls == 1 &&
         std::get<int64_t>(valueOf(decorated.call({int64_t(100)}))) == 190 &&
         decorated.record().stats.nativeCalls == 1;
}

} // namespace

int main(int /*argc*/, char **argv) { // NOLINT(bugprone-exception-escape)
  llvm::InitializeNativeTarget();
  llvm::InitializeNativeTargetAsmPrinter();
  return hostsJitWorks() && pvjitWorks(argv[1]) && hostsJitWorks() && pvjitWorks(argv[1]) ? 0 : 1;
}
