#pragma once

namespace pvjit::oracle {

/// Gives this process its own copy of all writable memory that it shares with others. Two mappings
/// of the same thing remain so. False, with errno set, if one is still shared.
bool unshareMemory();

} // namespace pvjit::oracle
