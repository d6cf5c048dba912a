// The frontend interprets bytecode over SSA values, so that every op is typed when it is made and a
// callee is inlined by interpreting it. An Emitter only holds the parts of that interpretation
// together. The work is done by the functions that take one.
#pragma once

#include "Decisions.h"
#include "Effects.h"
#include "Facts.h"
#include "Frames.h"
#include "IRBuilder.h"
#include "Identity.h"
#include "Progress.h"
#include "pvjit/Frontend/Translation.h"

namespace pvjit::frontend {

/// The abstract state at one point of one path.
struct Path {
  AbstractFrames frames;
  Facts facts;
  Effects effects;
  PathOrigins origins;
};

/// A path that is waiting for its branch. `block` has no terminator yet.
struct Edge {
  mlir::Block *block;
  Path path;
};

/// What all the functions of a module are built from, and what building them leaves.
struct Translation {
  Host &host;
  const Policy &policy;
  Decisions &decisions;
  Findings &findings;
  ModuleIndex index;
};

class Emitter {
public:
  Emitter(mlir::func::FuncOp function, Translation &translation, std::optional<ObjectId> direct)
      : translation(translation), builder(function), walked(direct) {}
  Emitter(const Emitter &) = delete;
  Emitter &operator=(const Emitter &) = delete;

  Host &host() const { return translation.host; }
  const Policy &policy() const { return translation.policy; }
  Decisions &decisions() const { return translation.decisions; }
  Findings &findings() const { return translation.findings; }
  ModuleIndex &index() const { return translation.index; }

  IRBuilder &ir() { return builder; }
  Progress &progress() { return walked; }
  Identity &identity() { return numbers; }
  AbstractFrames &frames() { return path.frames; }
  Facts &facts() { return path.facts; }
  Effects &effects() { return path.effects; }
  PathOrigins &origins() { return path.origins; }

  /// Makes any op, and notes its effect.
  template <typename Op, typename... Arguments>
  Op create(Arguments &&...arguments) {
    auto op = builder.create<Op>(std::forward<Arguments>(arguments)...);
    if (py::isObservable(op) || std::is_same_v<Op, py::PollOp>)
      path.effects.noteEffect();
    return op;
  }

  const Frame &frame() const { return path.frames.current(); }
  const bytecode::Instruction &instruction() const {
    return frame().code().instructions[frame().instruction];
  }
  SiteKey site() const { return {frame().function, frame().instruction}; }
  /// Stands at another instruction of the current frame.
  void moveTo(unsigned instruction);

  /// The path so far, going on in `block`.
  Edge forkTo(mlir::Block *block) const { return {block, path}; }
  /// Ends the path for now.
  Edge suspend();
  void resume(Edge edge);

private:
  Translation &translation;
  IRBuilder builder;
  Progress walked;
  Identity numbers{*this};
  Path path;
};

} // namespace pvjit::frontend
