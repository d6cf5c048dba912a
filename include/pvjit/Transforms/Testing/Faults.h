#pragma once

#include <string>
#include <vector>

namespace pvjit {

/// The miscompiles that can be planted on purpose.
std::vector<std::string> faultNames();

} // namespace pvjit
