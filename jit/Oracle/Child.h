// Runs work in a forked process, and brings its findings back.
#pragma once

#include "pvjit/Oracle/Oracle.h"

namespace pvjit::oracle {

/// What a child reports.
struct ChildReport {
  std::vector<Snapshot> runs;
  std::vector<double> milliseconds;
  /// The repr of the first result, or of its exception if `raised`.
  std::string summary;
  bool raised = false;
  Record record;
  std::string details;
  std::string annotations;
  std::string listing;
  /// Set by the parent if the child crashed or ran out of time.
  std::string failure;
};

/// Nothing if an exception is set in the parent, as by Ctrl-C.
std::optional<ChildReport> runInChild(llvm::function_ref<ChildReport()> work,
                                      std::optional<double> seconds);

} // namespace pvjit::oracle
