#include "Environment.h"

#include "pvjit/Guards/Exits.h"
#include "pvjit/Pipeline/Compiler.h"
#include "pvjit/Pipeline/Cpu.h"
#include "pvjit/Runtime/Frames/MachineStack.h"
#include "pvjit/Runtime/NumPy/NumPy.h"
#include "pvjit/Runtime/Values/MemoryReserve.h"

#include "llvm/Object/BuildID.h"
#include "llvm/Object/ObjectFile.h"
#include "llvm/Support/FileSystem.h"

#include <fmt/format.h>

#include <dlfcn.h>

namespace pvjit {
namespace {

/// Tells apart two builds of one version, but not two installations of one build.
std::string libraryStamp() {
  Dl_info library{};
  if (dladdr(reinterpret_cast<void *>(&libraryStamp), &library) == 0)
    return "";
  auto file =
      llvm::expectedToOptional(llvm::object::ObjectFile::createObjectFile(library.dli_fname));
  std::string id = file ? llvm::toHex(llvm::object::getBuildID(file->getBinary())) : "";
  // A host that links statically need not have an id.
  llvm::sys::fs::file_status status;
  return !id.empty() || llvm::sys::fs::status(library.dli_fname, status)
             ? id
             : fmt::format("{} {}", status.getSize(),
                           status.getLastModificationTime().time_since_epoch().count());
}

/// 0 unless it is a positive number. OpenMP's variable may go on with the counts of inner levels.
unsigned threadsNamedBy(const char *variable) {
  unsigned count = 0;
  llvm::StringRef(std::getenv(variable)).split(',').first.trim().getAsInteger(10, count);
  return count;
}

} // namespace

llvm::ArrayRef<HelperSymbol> allHelpers() {
  static const auto helpers = llvm::to_vector_of<HelperSymbol>(llvm::concat<const HelperSymbol>(
      mathHelpers(), valueHelpers(), arrayHelpers(), scratchHelpers(), laneHelpers(),
      threadHelpers(), routineHelpers(), exitHelpers()));
  return helpers;
}

llvm::StringRef inlinedPrimitives() {
  alignas(Word) static const unsigned char bitcode[] = {
#include "Inlined.inc"
  };
  return {reinterpret_cast<const char *>(bitcode), sizeof bitcode};
}

Target hostTarget() {
  Target target{.floatValueOffset = offsetof(PyFloatObject, ob_fval),
                .tupleItemsOffset = offsetof(PyTupleObject, ob_item),
                .guardedPowers = Cpu::target().allowsGuardedMath(),
                .vectorBytes = Cpu::target().vectorBytes};
  numpy::describeLayouts(target);
  return target;
}

std::optional<CodeCache> cacheFor(const Options &options, const std::string &functionName) {
  std::string folder = CodeCache::defaultFolder();
  if (!options.cache || folder.empty() || !options.fault.empty() || !options.emit.empty() ||
      !options.testing.skippedPasses.empty())
    return std::nullopt;
  static const std::string build = fmt::format(
      "pvjit {} {}, LLVM {}, CPython {}, {} {}", PVJIT_VERSION, libraryStamp(), llvmVersion(),
      Py_GetVersion(), Cpu::target().name, llvm::join(Cpu::target().features, " "));
  return CodeCache(folder, fmt::format("{}, NumPy {}, {}", build, numpy::version(), functionName));
}

Sharing sharingFor(const Options &options) {
  Sharing sharing{
      .threads = options.threads, .eager = options.testing.eager, .nogil = options.nogil};
  for (const char *variable : {"PVJIT_THREADS", "OMP_NUM_THREADS"})
    if (sharing.threads == 0)
      sharing.threads = threadsNamedBy(variable);
  sharing.followsAffinity = sharing.threads == 0;
  if (sharing.followsAffinity)
    sharing.threads = availableCores();
  return sharing;
}

const char *whyNoRoomToRun() {
  if (hasSmallStack())
    return "the thread's stack is too small";
  if (isOutOfStack())
    return "the stack is nearly full, and greenlet rules out another";
  return pvjitMemoryReserve || pvjitRenewMemoryReserve() != 0 ? nullptr : "memory has run out";
}

const char *whyNotThisInterpreter() {
  if (PyInterpreterState_Get() != PyInterpreterState_Main())
    return "pvjit compiles only in the main interpreter";
  // A second main interpreter has the address of the first, but another dict.
  static bool isClaimed = false;
  PyObject *dict = PyInterpreterState_GetDict(PyInterpreterState_Main());
  if (!isClaimed)
    isClaimed = dict && PyDict_SetItemString(dict, "pvjit", Py_True) == 0;
  return dict && PyDict_GetItemString(dict, "pvjit")
             ? nullptr
             : "Python has been finalised and started again";
}

} // namespace pvjit
