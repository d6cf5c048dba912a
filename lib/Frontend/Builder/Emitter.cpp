#include "Emitter.h"

namespace pvjit::frontend {

void Emitter::moveTo(unsigned instruction) {
  path.frames.edit().instruction = instruction;
  mlir::LocationAttr place;
  for (const Frame &each : path.frames.running()) {
    // The column is the function, for the remarks of passes.
    auto line =
        mlir::FileLineColLoc::get(builder.context(), each.info->file,
                                  each.code().instructions[each.instruction].line, each.function);
    mlir::LocationAttr own =
        mlir::NameLoc::get(builder.attributes().getStringAttr(each.info->name), line);
    place = place ? mlir::CallSiteLoc::get(own, place) : own;
  }
  builder.setLocation(place);
  path.facts.startInstruction();
  walked.setCold(false);
}

Edge Emitter::suspend() {
  Edge edge = forkTo(builder.block());
  builder.endPath();
  return edge;
}

void Emitter::resume(Edge edge) {
  builder.enter(edge.block);
  path = std::move(edge.path);
  // The edge may have been joined by others, which its state does not dominate.
  path.frames.forgetState();
}

} // namespace pvjit::frontend
