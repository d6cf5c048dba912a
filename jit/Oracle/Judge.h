#pragma once

#include "Referee.h"

namespace pvjit::oracle {

/// The referee's work: forks the sides and compares them. `hadOtherThreads` is of the program,
/// since a call that waits for one of them will never end here.
Finding judge(const Experiment &experiment, Descriptors &descriptors, bool hadOtherThreads);

} // namespace pvjit::oracle
