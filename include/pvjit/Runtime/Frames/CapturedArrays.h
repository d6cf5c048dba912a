// The dispatcher keeps a reference to each array that a version has read from a global or a cell.
// CPython has no such reference, so it is given up while Python code runs, which may count the
// array's references or rebind the variable to free it.
#pragma once

#include "pvjit/Runtime/Values/Ref.h"

#include "llvm/ADT/ArrayRef.h"
#include "llvm/ADT/STLFunctionalExtras.h"
#include "llvm/ADT/SmallVector.h"

namespace pvjit {

class CapturedArrays {
public:
  void reset(llvm::MutableArrayRef<Ref> objects) {
    captured = objects;
    hasLostOne = false;
  }
  bool isEmpty() const { return captured.empty(); }
  /// Native code must then exit before it uses any of them.
  bool haveLostOne() const { return hasLostOne; }

  /// Runs `show`, and gives up the arrays that no frame turns out to have. If `hasCallers`, frames
  /// that were shown earlier may have some.
  void lend(llvm::function_ref<void()> show, bool hasCallers);
  /// Takes them back, if their variables still hold them.
  void reclaim(llvm::function_ref<bool()> variablesAreUnchanged);

private:
  llvm::MutableArrayRef<Ref> captured;
  llvm::SmallVector<Ref *, 2> lent;
  bool hasLostOne = false;
};

} // namespace pvjit
