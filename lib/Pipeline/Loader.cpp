#include "pvjit/Pipeline/Loader.h"

#include "Backend.h"
#include "Symbols.h"

#include "pvjit/Pipeline/MemoryBudget.h"

#include "llvm/ExecutionEngine/Orc/AbsoluteSymbols.h"
#include "llvm/ExecutionEngine/Orc/LLJIT.h"
#include "llvm/ExecutionEngine/Orc/ObjectFileInterface.h"

#include <dlfcn.h>

// LLVM calls these for 128-bit integers. They are linked statically, so dlsym may not find them.
// NOLINTBEGIN(readability-identifier-naming)
extern "C" void __divti3(), __udivti3(), __modti3(), __umodti3(), __floattidf(), __floatuntidf(),
    __fixdfti();
// NOLINTEND(readability-identifier-naming)

namespace pvjit {
namespace {

namespace orc = llvm::orc;

/// Resolves helpers, and gives everything else the definition that CPython itself would call.
class SymbolSource final : public orc::DefinitionGenerator {
public:
  explicit SymbolSource(llvm::ArrayRef<HelperSymbol> helpers) {
    for (const HelperSymbol &helper : helpers)
      addresses[(helperPrefix + helper.name).str()] = helper.address;
    const HelperSymbol builtins[] = {{"__divti3", __divti3},       {"__udivti3", __udivti3},
                                     {"__modti3", __modti3},       {"__umodti3", __umodti3},
                                     {"__floattidf", __floattidf}, {"__floatuntidf", __floatuntidf},
                                     {"__fixdfti", __fixdfti}};
    for (const HelperSymbol &builtin : builtins)
      addresses[builtin.name] = builtin.address;
  }

  llvm::Error tryToGenerate(orc::LookupState &, orc::LookupKind, orc::JITDylib &library,
                            orc::JITDylibLookupFlags, const orc::SymbolLookupSet &wanted) override {
    orc::SymbolMap found;
    for (const orc::SymbolStringPtr &symbol : llvm::make_first_range(wanted)) {
      llvm::StringRef name = *symbol;
      void *address = addresses.lookup(name);
      name.consume_front(libmPrefix);
      address = address ? address : dlsym(RTLD_DEFAULT, name.str().c_str());
      if (address)
        found[symbol] = {orc::ExecutorAddr::fromPtr(address), llvm::JITSymbolFlags::Exported};
    }
    return found.empty() ? llvm::Error::success()
                         : library.define(orc::absoluteSymbols(std::move(found)));
  }

private:
  llvm::StringMap<void *> addresses;
};

/// Never destroyed: a daemon thread may still be in native code when the process ends.
llvm::Expected<orc::LLJIT &> session(llvm::ArrayRef<HelperSymbol> helpers) {
  static orc::LLJIT *jit = nullptr;
  if (jit)
    return *jit;
  initialiseNativeTarget();
  auto made = orc::LLJITBuilder()
                  .setLinkProcessSymbolsByDefault(showsSymbols())
                  .setPlatformSetUp(orc::setUpInactivePlatform)
                  .create();
  if (!made)
    return made.takeError();
  if (llvm::Error error = showsSymbols() ? publishSymbols(**made) : llvm::Error::success())
    return error;
  jit = made->release();
  jit->getExecutionSession().setErrorReporter(llvm::consumeError);
  jit->getMainJITDylib().addGenerator(std::make_unique<SymbolSource>(helpers));
  return *jit;
}

} // namespace

llvm::Expected<LoadedCode> loadObject(llvm::StringRef bytes, llvm::ArrayRef<HelperSymbol> helpers) {
  if (!hasMemoryToLink(bytes.size()))
    return llvm::createStringError(tooLittleMemory);
  llvm::Expected<orc::LLJIT &> jit = session(helpers);
  if (!jit)
    return jit.takeError();
  // Each object has a library of its own, since the names of their entries repeat.
  static uint64_t count = 0;
  orc::JITDylib &library = jit->getExecutionSession().createBareJITDylib(std::to_string(count++));
  library.addToLinkOrder(jit->getMainJITDylib());
  LoadedCode code{.owner = {&library, [](orc::JITDylib *own) {
                              llvm::consumeError(own->getExecutionSession().removeJITDylib(*own));
                            }}};
  std::unique_ptr<llvm::MemoryBuffer> object = llvm::MemoryBuffer::getMemBufferCopy(bytes);
  auto interface = orc::getObjectFileInterface(jit->getExecutionSession(), *object);
  if (!interface)
    return interface.takeError();
  if (interface->SymbolFlags.size() != 1)
    return llvm::createStringError("the machine code does not have exactly one entry");
  orc::SymbolStringPtr name = interface->SymbolFlags.begin()->first;
  if (llvm::Error error =
          jit->getObjLinkingLayer().add(library, std::move(object), std::move(*interface)))
    return error;
  llvm::Expected<orc::ExecutorAddr> entry = jit->lookupLinkerMangled(library, name);
  if (!entry)
    return entry.takeError();
  code.entry = entry->toPtr<NativeEntry>();
  return code;
}

} // namespace pvjit
