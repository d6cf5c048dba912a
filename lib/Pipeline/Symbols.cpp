#include "Symbols.h"

#include "llvm/ExecutionEngine/Orc/Debugging/DebugInfoSupport.h"
#include "llvm/ExecutionEngine/Orc/Debugging/DebuggerSupport.h"
#include "llvm/ExecutionEngine/Orc/Debugging/PerfSupportPlugin.h"
#include "llvm/ExecutionEngine/Orc/LLJIT.h"
#include "llvm/ExecutionEngine/Orc/Shared/PerfSharedStructs.h"
#include "llvm/ExecutionEngine/Orc/TargetProcess/JITLoaderPerf.h"
#include "llvm/IR/DebugInfoMetadata.h"
#include "llvm/IR/Module.h"

namespace pvjit {

namespace {

namespace orc = llvm::orc;

orc::shared::CWrapperFunctionBuffer doNothing(const char * /*arguments*/, size_t /*size*/) {
  return {};
}

/// LLVM moves each line by the size of an ELF header, which perf then does again. Code that it has
/// hoisted has no line, and is given the one before it.
orc::shared::CWrapperFunctionBuffer dumpWithRightLines(const char *arguments, size_t size) {
  using Format = orc::shared::SPSArgList<orc::shared::SPSPerfJITRecordBatch>;
  constexpr uint64_t headerSize = 0x40;
  orc::PerfJITRecordBatch batch;
  orc::shared::SPSInputBuffer input(arguments, size);
  Format::deserialize(input, batch);
  for (orc::PerfJITDebugInfoRecord &record : batch.DebugInfoRecords)
    for (uint32_t line = 0; orc::PerfJITDebugEntry &entry : record.Entries) {
      entry.Addr -= headerSize;
      line = entry.Lineno = entry.Lineno != 0 ? entry.Lineno : line;
    }
  std::string bytes(size, '\0');
  orc::shared::SPSOutputBuffer output(bytes.data(), size);
  Format::serialize(output, batch);
  return llvm_orc_registerJITLoaderPerfImpl(bytes.data(), size);
}

} // namespace

bool showsSymbols() {
  static const bool shows = llvm::StringRef(std::getenv("PVJIT_SYMBOLS")) == "1";
  return shows;
}

void nameSymbols(llvm::Module &module) {
  for (llvm::Function &function : module)
    if (const llvm::DISubprogram *source = function.getSubprogram())
      function.setName("py::" + source->getName());
}

llvm::Error publishSymbols(orc::LLJIT &jit) {
  // The plugin would start the dump itself, but it ignores a failure and then crashes.
  orc::ExecutorProcessControl &process = jit.getExecutionSession().getExecutorProcessControl();
  llvm::Error failure = llvm::Error::success();
  llvm::cantFail(process.callSPSWrapper<orc::shared::SPSError()>(
      orc::ExecutorAddr::fromPtr(llvm_orc_registerJITLoaderPerfStart), failure));
  if (failure)
    return llvm::createStringError(
        "PVJIT_SYMBOLS needs JITDUMPDIR to be the full path of a writable folder: " +
        llvm::toString(std::move(failure)));
  if (llvm::Error error = orc::enableDebuggerSupport(jit))
    return error;
  auto &linker = llvm::cast<orc::ObjectLinkingLayer>(jit.getObjLinkingLayer());
  linker.addPlugin(std::make_unique<orc::DebugInfoPreservationPlugin>());
  linker.addPlugin(std::make_unique<orc::PerfSupportPlugin>(
      process, orc::ExecutorAddr::fromPtr(doNothing),
      orc::ExecutorAddr::fromPtr(llvm_orc_registerJITLoaderPerfEnd),
      orc::ExecutorAddr::fromPtr(dumpWithRightLines), /*EmitDebugInfo=*/true,
      /*EmitUnwindInfo=*/true));
  return llvm::Error::success();
}

} // namespace pvjit
