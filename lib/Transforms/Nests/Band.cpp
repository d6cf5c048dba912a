#include "Band.h"

#include "Transforms/TransformTuning.h"

using namespace mlir;

namespace pvjit {
namespace {

Statement statementOf(unsigned depth, ArrayRef<Block *> blocks) {
  Statement statement{depth, {blocks.begin(), blocks.end()}};
  for (Block *block : blocks)
    for (Operation &op : block->without_terminator()) {
      if (std::optional<Access> access = Access::of(&op))
        statement.accesses.push_back(*access);
      statement.hasEffect |= !py::isPure(&op) && !isa<py::LoadOp>(op);
    }
  return statement;
}

/// Then it would matter which statement comes last.
bool shareRemembered(ArrayRef<Statement> statements) {
  DenseMap<unsigned, const Statement *> owners;
  for (const Statement &statement : statements)
    for (Block *block : statement.blocks)
      for (py::RememberOp op : block->getOps<py::RememberOp>())
        if (owners.try_emplace(op.getVariable(), &statement).first->second != &statement)
          return true;
  return false;
}

} // namespace

StringRef Band::find(const Loop &outermost) {
  for (loops = {&outermost}; loops.back()->inner.size() == 1;)
    loops.push_back(&loops.back()->inner.front());
  if (!loops.back()->inner.empty() || loops.size() > tuning::reorderedDepth ||
      !llvm::all_of(loops, std::mem_fn(&Loop::test)))
    return "its inner loops are not a chain of `for` loops";
  if (StringRef obstacle = outermost.whyOrdered(); !obstacle.empty())
    return obstacle;
  if (llvm::any_of(llvm::drop_begin(loops), [](const Loop *inner) {
        return !inner->whyOrdered().empty() || !inner->startsAtZero() ||
               inner->remembersSometimes();
      }))
    return "an inner loop carries a variable, or can end early";

  std::vector<Statement> afterwards;
  for (unsigned depth = 1; depth < loops.size(); ++depth) {
    const Loop &outer = *loops[depth - 1], &inner = *loops[depth];
    auto before = straightPath(outer.body(), inner.header),
         after = straightPath(inner.header->getSuccessor(1), outer.header);
    if (!before || !after)
      return "it branches around an inner loop";
    statements.push_back(statementOf(depth, *before));
    afterwards.push_back(statementOf(depth, *after));
  }
  statements.push_back(statementOf(loops.size(), loops.back()->blocks.getArrayRef().drop_front()));
  llvm::append_range(statements, llvm::reverse(afterwards));
  bool headersOnlyTest = llvm::all_of(loops, [](const Loop *loop) {
    return llvm::all_of(loop->header->without_terminator(),
                        [](Operation &op) { return py::isPure(&op); });
  });
  return headersOnlyTest && !shareRemembered(statements) ? ""
                                                         : "it assigns a variable in two places";
}

bool Band::isNeededElsewhere(Value value, const Statement &own) {
  SetVector<Operation *> users(value.user_begin(), value.user_end());
  // NOLINTNEXTLINE(modernize-loop-convert): it grows on the way.
  for (size_t next = 0; next < users.size(); ++next) {
    Operation *user = users[next];
    if (py::onlyServesExits(user))
      continue;
    if (!own.blocks.contains(user->getBlock()) || user->hasTrait<OpTrait::IsTerminator>())
      return true;
    users.insert_range(user->getUsers());
  }
  return false;
}

} // namespace pvjit
