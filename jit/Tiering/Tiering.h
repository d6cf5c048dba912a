// Carries out the policy, for the decorator and for `pvjit run` alike.
#pragma once

#include "Baseline/Baseline.h"

#include "pvjit/Jit/Tiering/Policy.h"

namespace pvjit {
class Program;
} // namespace pvjit

namespace pvjit::tiering {

Policy &policy();
/// Whether a compilation may begin in the background now.
bool mayCompile();

/// While it lives the thread runs Python functions in the baseline, on behalf of this program.
class Visit {
public:
  explicit Visit(Program &program);
  Visit(const Visit &) = delete;
  Visit &operator=(const Visit &) = delete;
  ~Visit();

  /// False if the baseline cannot be used now.
  explicit operator bool() const { return bool(session); }

private:
  baseline::Session session;
  Program *outer;
};

/// The jitted function whose call the thread is in, or null.
Program *visitor();

} // namespace pvjit::tiering
