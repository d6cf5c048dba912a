#include "pvjit/ABI/Primitives.h"

#include "llvm/ADT/STLExtras.h"

namespace pvjit {

llvm::ArrayRef<PrimitiveInfo> allPrimitives() {
  using Parameter = PrimitiveInfo::Parameter;
  using Result = PrimitiveInfo::Result;
  using Failure = PrimitiveInfo::Failure;
  // Never destroyed, since a daemon thread may be compiling when the process ends.
  static const auto &table = *new std::vector<PrimitiveInfo>{
#include "pvjit/ABI/PrimitiveTable.inc"
  };
  return table;
}

const PrimitiveInfo *findPrimitive(llvm::StringRef name) {
  const PrimitiveInfo *found =
      llvm::find_if(allPrimitives(), [&](const PrimitiveInfo &info) { return info.name == name; });
  return found == allPrimitives().end() ? nullptr : found;
}

} // namespace pvjit
