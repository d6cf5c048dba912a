#include "Analysis.h"

#include "llvm/ADT/STLExtras.h"

namespace pvjit::bytecode {
namespace {

void findBlocks(Code &code) {
  llvm::BitVector starts(code.instructions.size() + 1);
  starts.set(0);
  for (auto [index, instruction] : llvm::enumerate(code.instructions)) {
    for (int target : {instruction.target, instruction.handler})
      if (target >= 0)
        starts.set(target);
    if (instruction.target >= 0 || !instruction.fallsThrough ||
        code.resumePoints.contains(index + 1))
      starts.set(index + 1);
  }
  for (unsigned index = 0; index < code.instructions.size(); ++index) {
    if (starts[index])
      code.blocks.push_back({.begin = index});
    code.blocks.back().end = index + 1;
    code.blockOf.push_back(code.blocks.size() - 1);
  }
  for (Block &block : code.blocks) {
    const Instruction &last = code.instructions[block.end - 1];
    if (last.target >= 0)
      block.successors.push_back(code.blockOf[last.target]);
    if (last.fallsThrough)
      block.successors.push_back(code.blockOf[block.end]);
    for (unsigned index = block.begin; index < block.end; ++index)
      if (int handler = code.instructions[index].handler;
          handler >= 0 && !llvm::is_contained(block.handlers, code.blockOf[handler]))
        block.handlers.push_back(code.blockOf[handler]);
  }
}

std::vector<unsigned> allSuccessors(const Block &block) {
  std::vector<unsigned> successors = block.handlers;
  llvm::append_range(successors, block.successors);
  return successors;
}

void orderBlocks(Code &code) {
  llvm::BitVector seen(code.blocks.size());
  seen.set(0);
  std::vector<std::pair<unsigned, unsigned>> path = {{0, 0}};
  while (!path.empty()) {
    auto &[block, taken] = path.back();
    std::vector<unsigned> successors = allSuccessors(code.blocks[block]);
    if (taken == successors.size()) {
      code.order.push_back(block);
      path.pop_back();
    } else if (unsigned next = successors[taken++]; !seen[next]) {
      seen.set(next);
      path.emplace_back(next, 0);
    }
  }
  std::ranges::reverse(code.order);
}

void findLoops(Code &code) {
  std::vector<unsigned> rank(code.blocks.size());
  std::vector<std::vector<unsigned>> predecessors(code.blocks.size());
  for (auto [position, block] : llvm::enumerate(code.order)) {
    rank[block] = position;
    for (unsigned successor : allSuccessors(code.blocks[block]))
      predecessors[successor].push_back(block);
  }
  for (unsigned header : code.order) {
    std::vector<unsigned> pending;
    llvm::copy_if(predecessors[header], std::back_inserter(pending),
                  [&](unsigned block) { return rank[block] >= rank[header]; });
    if (pending.empty())
      continue;
    llvm::BitVector &loop = code.blocks[header].loop;
    loop.resize(code.blocks.size());
    loop.set(header);
    while (!pending.empty()) {
      unsigned block = pending.back();
      pending.pop_back();
      if (!loop[block]) {
        loop.set(block);
        llvm::append_range(pending, predecessors[block]);
      }
    }
    for (unsigned block : loop.set_bits())
      ++code.blocks[block].loopDepth;
  }
}

void findLiveLocals(Code &code) {
  code.liveLocals.assign(code.instructions.size(), llvm::BitVector(code.raw.localCount));
  for (bool changed = true; changed;) {
    changed = false;
    for (size_t index = code.instructions.size(); index-- > 0;) {
      const Instruction &instruction = code.instructions[index];
      llvm::BitVector live(code.raw.localCount);
      if (instruction.fallsThrough)
        live |= code.liveLocals[index + 1];
      if (instruction.target >= 0)
        live |= code.liveLocals[instruction.target];
      if (instruction.op == Op::StoreLocal ||
          (instruction.op == Op::StoreDeref && code.lastingCells[instruction.argument]))
        live.reset(instruction.argument);
      else if (usesLocal(instruction.op))
        live.set(instruction.argument);
      if (instruction.handler >= 0)
        live |= code.liveLocals[instruction.handler];
      changed |= live != code.liveLocals[index];
      code.liveLocals[index] = std::move(live);
    }
  }
}

/// An inlined comprehension may put a cell or a value of its own in a variable's place.
void findLastingCells(Code &code) {
  code.lastingCells.resize(code.raw.localCount);
  for (auto [index, instruction] : llvm::enumerate(code.instructions))
    if (instruction.op == Op::MakeCell)
      code.lastingCells[instruction.argument] = index < code.firstResumable;
  for (const Instruction &instruction : code.instructions)
    if (instruction.op == Op::TakeLocal || instruction.op == Op::StoreLocal)
      code.lastingCells.reset(instruction.argument);
}

} // namespace

bool usesLocal(Op op) {
  return llvm::is_contained({Op::LoadLocal, Op::TakeLocal, Op::StoreLocal, Op::DeleteLocal,
                             Op::MakeCell, Op::LoadCell, Op::LoadDeref, Op::StoreDeref,
                             Op::DeleteDeref},
                            op);
}

void analyse(Code &code) {
  findBlocks(code);
  orderBlocks(code);
  findLoops(code);
  findLastingCells(code);
  findLiveLocals(code);
}

bool Code::hasLoop() const { return llvm::any_of(blocks, std::mem_fn(&Block::isLoopHeader)); }

bool Code::rebinds(unsigned local) const { return !isBoundOnce(local, /*isParameter=*/true); }

bool Code::isBoundOnce(unsigned local, bool isParameter) const {
  unsigned bindings = isParameter ? 1 : 0;
  for (auto [index, each] : llvm::enumerate(instructions))
    if (llvm::is_contained(
            {Op::StoreLocal, Op::DeleteLocal, Op::TakeLocal, Op::StoreDeref, Op::DeleteDeref},
            each.op) &&
        unsigned(each.argument) == local)
      bindings += blocks[blockOf[index]].inLoop() ? 2 : 1;
  return bindings <= 1;
}

unsigned Code::instructionAt(unsigned offset) const {
  auto after = llvm::partition_point(instructions,
                                     [&](const Instruction &each) { return each.offset < offset; });
  return after - instructions.begin() -
         (after == instructions.end() || after->offset != offset ? 1 : 0);
}

bool Code::startsLoopAfter(unsigned getIter) const {
  // An inlined comprehension first sets its variables aside and makes its container. In some
  // releases it then asks for the iterator again, or gives it its second slot.
  auto next = std::find_if(instructions.begin() + getIter + 1, instructions.end(), [](auto &i) {
    return !llvm::is_contained({Op::GetIter, Op::PushNull, Op::TakeLocal, Op::MakeCell, Op::Swap,
                                Op::BuildList, Op::BuildSet, Op::BuildDict},
                               i.op);
  });
  return next != instructions.end() && next->op == Op::ForIter;
}

bool Code::yieldsInLoopAfter(unsigned getIter) const {
  auto test = std::find_if(instructions.begin() + getIter, instructions.end(),
                           [](auto &i) { return i.op == Op::ForIter; });
  auto isInside = [&](unsigned point) {
    const Block &header = blocks[blockOf[test - instructions.begin()]];
    // A handler's code may lie anywhere, and what leaves the loop is not among its blocks.
    return (int(point) > test - instructions.begin() && int(point) <= test->target) ||
           (header.isLoopHeader() && header.loop[blockOf[point]]) ||
           instructions[point].handler >= 0;
  };
  return llvm::any_of(llvm::make_first_range(resumePoints), isInside);
}

bool leadsToRaise(const Code &code, unsigned instruction) {
  const Instruction &last = code.instructions[code.blocks[code.blockOf[instruction]].end - 1];
  return last.op == Op::Raise && code.instructions[instruction].line >= last.line;
}

std::vector<UnsupportedFeature> unsupportedFeatures(const Code &code) {
  std::vector<UnsupportedFeature> features;
  for (const Instruction &instruction : code.instructions) {
    if (instruction.op != Op::Unsupported)
      continue;
    UnsupportedFeature feature{instruction.line, instruction.construct.str()};
    if (!llvm::is_contained(features, feature))
      features.push_back(feature);
  }
  return features;
}

} // namespace pvjit::bytecode
