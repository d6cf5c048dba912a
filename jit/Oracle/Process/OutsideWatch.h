// Notices whether code that is not confined reaches outside its process.
#pragma once

#include <string>

namespace pvjit::oracle {

/// Only for a forked process, since it cannot be removed.
class OutsideWatch {
public:
  OutsideWatch();
  OutsideWatch(const OutsideWatch &) = delete;
  OutsideWatch &operator=(const OutsideWatch &) = delete;

  bool hasSeenAnything() const;

private:
  bool hasSeenEvent = false;
  std::string writesAtStart;
};

} // namespace pvjit::oracle
