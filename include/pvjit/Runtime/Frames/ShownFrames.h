// The real frames that stand for native code on the thread's stack while other code runs. In
// between they are gone, unless they are *held*: by a traceback, a callee's frame or a variable.
#pragma once

#include "pvjit/Runtime/Frames/SuspendedFrame.h"
#include "pvjit/Runtime/Frames/Tables.h"

namespace pvjit {

struct Activation;

/// What Python code has done to the frames, which native code can follow only by an exit.
struct Amendment {
  struct Write {
    unsigned depth;
    unsigned local;
    Ref value;
  };
  std::vector<Write> writes;
  /// The objects that values were shown as, by their index in the site.
  std::vector<std::pair<unsigned, Ref>> objects;
  /// For an exit from another site: the cells that have been written, by their marks.
  std::vector<std::pair<ValueType, Ref>> cells;
};

class ShownFrames {
public:
  explicit ShownFrames(Activation &activation) : activation(activation) {}

  /// Adds those of one native function, whose site's words are as given.
  void show(NativeFrame *native, uint32_t site, Word *words);
  /// Takes the last function's away. False if that leaves an amendment.
  bool hide();
  /// The last native function that is shown, or null.
  NativeFrame *innermost() const { return shown.empty() ? nullptr : shown.back().native; }
  /// Ends the innermost frame's call. Native code still has to drop its own references.
  void endInnermost();
  cpython::InterpreterFrame innermostFrame() const;

  /// A frame that is held from the start, of the function that was entered.
  void hold(const PythonCode &code, OwnedFrame frame);
  bool isHeld(const NativeFrame *native, const Site &site, unsigned depth) const;
  OwnedFrame takeHeld(const NativeFrame *native, const Site &site, unsigned depth,
                      const PythonCode &code);
  /// Once native code has returned.
  void clear() {
    if (!held.empty() || !kept.empty())
      dropLeftovers();
  }

  bool hasAmendment() const { return amendment.has_value(); }
  Amendment takeAmendment();

private:
  struct Shown {
    NativeFrame *native;
    uint32_t site;
    Word *words;
    size_t firstFrame, firstTemporary;

    Word wordAt(Site::Source source) const {
      return source.kind == Site::Source::Constant ? source.constant : words[source.index];
    }
  };
  struct Held {
    /// Null for the function that was entered.
    const NativeFrame *native;
    unsigned depth;
    const PythonCode *code;
    OwnedFrame frame;
  };

  PyObject *objectAt(const Shown &entry, Loan::Place place) const;
  void makeTemporaries(const Shown &entry, const Site &site, const Loan &loan);
  cpython::InterpreterFrame frameFor(const Shown &entry, const Site &site, unsigned depth);
  void checkForChanges(const Shown &entry, const Site &site, const Loan &loan);
  void putAway(const Shown &entry, const Site &site, unsigned depth);
  Ref iteratorOf(const Shown &entry, unsigned depth) const;
  void giveBack(PyObject *object);
  void dropLeftovers();

  Activation &activation;
  llvm::SmallVector<Shown, 2> shown;
  /// One whose call has ended is null.
  llvm::SmallVector<cpython::InterpreterFrame, 4> frames;
  /// Those of each loan, and then the bases that it has released.
  llvm::SmallVector<PyObject *, 8> temporaries;
  std::vector<Held> held;
  std::optional<Amendment> amendment;
  /// What native code has in a variable without a reference, and nothing else has any more.
  std::vector<Ref> kept;
};

} // namespace pvjit
