// What lies behind a range of addresses.
#pragma once

#include "llvm/ADT/AddressRanges.h"

namespace pvjit {

/// Whether two ranges have no byte in common, even by way of a file or shared memory that is mapped
/// twice. False if the system will not say.
bool areMappedApart(llvm::AddressRange a, llvm::AddressRange b);

} // namespace pvjit
