#pragma once

#include "pvjit/Runtime/Activation.h"

namespace pvjit {

/// The words of an exit's values and owned references, from those that native code has passed.
llvm::SmallVector<Word, 64> wordsOf(const Site &site, const Word *passed);

/// Adds a site's innermost `count` frames, innermost first, with all that native code had not
/// allocated.
void rebuild(Activation &activation, const Site &site, llvm::ArrayRef<Word> words, size_t count,
             std::vector<SuspendedFrame> &frames);

} // namespace pvjit
