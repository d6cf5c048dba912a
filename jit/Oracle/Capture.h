// Keeps what Python code prints, and the warnings that it would show.
#pragma once

#include "pvjit/Jit/Oracle/Snapshot.h"

namespace pvjit::oracle {

class Capture {
public:
  Capture();

  /// Puts the streams back, and gives "stdout" and "stderr".
  std::array<Snapshot, 2> finish();
  /// All but NumPy's about arithmetic, some of which a compiled loop may leave out.
  Snapshot warnings() const;

private:
  struct Stream {
    explicit Stream(const char *name);
    Snapshot finish() const;

    const char *name;
    Ref original;
    Ref bytes;
    Ref text;
  };

  Stream output, errors;
  Ref module = importModule("warnings");
  Ref shower = module.attribute("showwarning"), writer = module.attribute("_showwarnmsg_impl");
  Ref shown = Ref::steal(PyList_New(0));
};

} // namespace pvjit::oracle
