#include "Feedback.h"

namespace pvjit::frontend {

Feedback::Generality generality(Emitter &emitter) {
  return emitter.host().feedback(emitter.frame().function, emitter.frame().instruction).generality;
}

bool expectsFailure(Emitter &emitter) {
  return isGeneric(emitter) ||
         emitter.host().feedback(emitter.frame().function, emitter.frame().instruction).raises ||
         emitter.host()
             .profile(emitter.frame().function,
                      probeOf(emitter.frame().instruction, Channel::Operands))
             .isUnreliable;
}

bool inLoop(Emitter &emitter) {
  return emitter.progress().directFunction() ||
         llvm::any_of(emitter.frames().running(), [](const Frame &frame) {
           return frame.code().blocks[frame.code().blockOf[frame.instruction]].inLoop();
         });
}

bool isPrecise(Emitter &emitter) { return !inLoop(emitter) || !emitter.host().mayOmitWarnings(); }

void remark(Emitter &emitter, Remark::Kind kind, std::string text) {
  bool isPlaced = kind == Remark::Slow || kind == Remark::Generic;
  emitter.findings().remarks.insert({emitter.frame().function, emitter.instruction().line, kind,
                                     std::move(text), isPlaced ? emitter.frame().instruction : 0});
}

} // namespace pvjit::frontend
