// The kernel's body becomes one *round* of a new loop. All that comes before the inner loop is run
// again in each round, so a lane that waits has to keep only that loop's variables.
#include "RefillLanes.h"

#include "Backoff.h"
#include "Transforms/TransformTuning.h"
#include "pvjit/Analysis/SafeRange.h"

using namespace mlir;

namespace pvjit {
namespace {

enum Status : uint8_t { Fresh, Waiting, Finished };
/// The words of `state`.
enum Word : uint8_t { Iteration, LaneStatus, WordCount };

/// Whether it only counts a loop's turns for the tokens in it.
bool countsTurns(BlockArgument variable) {
  return llvm::any_of(variable.getUsers(), llvm::IsaPred<py::TokenOp>) &&
         llvm::all_of(variable.getUsers(), [&](Operation *user) {
           auto next = dyn_cast<py::BinaryOp>(user);
           return isa<py::TokenOp>(user) ||
                  (next && next.getInternal() && llvm::all_of(next->getUses(), [&](OpOperand &use) {
                     auto back = dyn_cast<cf::BranchOp>(use.getOwner());
                     return back && back.getDest()->getArgument(use.getOperandNumber()) == variable;
                   }));
         });
}

class Refiller {
public:
  Refiller(func::FuncOp kernel, unsigned lanes, unsigned words)
      : kernel(kernel), lanes(lanes), words(words), loop(findLoops(kernel).front()),
        at{ImplicitLocOpBuilder::atBlockBegin(kernel.getLoc(), &kernel.front())},
        builder(at.builder), lane(kernel.getArgument(0)), count(kernel.getArgument(1)),
        results(kernel.getArgument(3)) {}

  void run(int64_t leastSteps) {
    Block *entry = &kernel.front(), *body = entry->splitBlock(entry->begin());
    builder.setInsertionPointToEnd(entry);
    own = newBuffer(lanes, words);
    state = newBuffer(lanes, WordCount);
    steps = newBuffer(1, 1);
    write(at.number(0), steps, at.number(0), 0);
    write(lane, state, lane, Iteration);
    write(at.number(Fresh), state, lane, LaneStatus);

    Block *round = newBlock(2), *gather = newBlock(0);
    builder.setInsertionPointToEnd(entry);
    cf::BranchOp::create(builder, round, ValueRange{at.number(lanes), at.number(1)});
    Value next = round->getArgument(0), rounds = round->getArgument(1);
    builder.setInsertionPointToEnd(round);
    Value status = read(state, lane, LaneStatus), iteration = read(state, lane, Iteration);
    isFresh = at.compare(Comparison::Eq, status, at.number(Fresh));
    Value fewest =
        py::SelectOp::create(builder, at.compare(Comparison::Lt, next, count),
                             at.number(int64_t(lanes * tuning::refillBelow)), at.number(0));
    cf::CondBranchOp::create(builder, at.compare(Comparison::Ne, status, at.number(Finished)), body,
                             gather);
    adoptBody(body, iteration);
    letLanesWait(fewest, gather);
    py::ReturnOp finish = *kernel.getOps<py::ReturnOp>().begin();
    builder.setInsertionPoint(finish);
    write(at.number(Finished), state, lane, LaneStatus);
    cf::BranchOp::create(builder, gather);
    finish.erase();

    builder.setInsertionPointToEnd(gather);
    auto [claimed, unfinished] = handOver(next);
    Block *again = newBlock(0), *done = newBlock(0);
    cf::CondBranchOp::create(builder, at.compare(Comparison::Gt, unfinished, at.number(0)), again,
                             done);
    builder.setInsertionPointToEnd(again);
    cf::BranchOp::create(builder, round, ValueRange{claimed, at.add(rounds, at.number(1))});
    builder.setInsertionPointToEnd(done);
    judge(rounds, leastSteps);
    py::ReturnOp::create(builder,
                         py::ConstantOp::create(builder, builder.getType<py::NoneType>(), nullptr));
  }

private:
  Value newBuffer(unsigned width, unsigned size) {
    OpBuilder::InsertionGuard restore(builder);
    builder.setInsertionPointToStart(&kernel.front());
    return py::BufferOp::create(builder, builder.getType<py::BufferType>(width), size);
  }
  Block *newBlock(unsigned counters) {
    Block *block = &kernel.getBody().emplaceBlock();
    for (unsigned index = 0; index < counters; ++index)
      block->addArgument(counterType(), builder.getLoc());
    return block;
  }
  Type counterType() { return builder.getType<py::IntType>(int64Bound); }
  Value read(Value buffer, Value place, unsigned word, Type type = nullptr) {
    return py::RecordedOp::create(builder, type ? type : counterType(), buffer, place, word);
  }
  void write(Value value, Value buffer, Value place, unsigned word) {
    py::RecordOp::create(builder, value, buffer, place, word);
  }

  /// Gives the body its iteration, and a lane's own words to record in.
  void adoptBody(Block *body, Value iteration) {
    SmallVector<py::RecordOp> first;
    for (Operation *user : llvm::to_vector(lane.getUsers()))
      if (auto position = dyn_cast<py::BinaryOp>(user))
        position->replaceUsesOfWith(lane, iteration);
    for (Block &block : kernel.getBody())
      for (py::RecordOp record : block.getOps<py::RecordOp>())
        if (record.getBuffer() == results) {
          record.getBufferMutable().assign(own);
          types.try_emplace(record.getWord(), record.getValue().getType());
          if (&block == body)
            first.push_back(record);
        }
    // These would wipe out what a waiting lane has recorded.
    Block *rest = body->splitBlock(body->getTerminator()), *opening = newBlock(0);
    builder.setInsertionPointToEnd(body);
    cf::CondBranchOp::create(builder, isFresh, opening, rest);
    builder.setInsertionPointToEnd(opening);
    auto onward = cf::BranchOp::create(builder, rest);
    for (py::RecordOp record : first)
      record->moveBefore(onward);
  }

  void letLanesWait(Value fewest, Block *gather) {
    Block *header = loop.header;
    SmallVector<unsigned> places;
    unsigned size = 0;
    for (Type type : header->getArgumentTypes())
      places.push_back(std::exchange(size, size + py::toValueType(type).wordCount()));
    Value kept = newBuffer(lanes, size);

    Operation *enter = *llvm::find_if(header->getUsers(), [&](Operation *branch) {
      return !loop.blocks.contains(branch->getBlock());
    });
    builder.setInsertionPoint(enter);
    for (auto [initial, place] : llvm::zip(enter->getOpOperands(), places))
      initial.set(py::SelectOp::create(builder, isFresh, initial.get(),
                                       read(kept, lane, place, initial.get().getType())));

    Block *step = header->splitBlock(header->begin()), *wait = createBlockLike(builder, header);
    for (auto [variable, place] : llvm::zip(wait->getArguments(), places))
      write(variable, kept, lane, place);
    write(at.number(Waiting), state, lane, LaneStatus);
    cf::BranchOp::create(builder, gather);
    builder.setInsertionPointToEnd(header);
    Value zero = at.number(0);
    Value taken = read(steps, zero, 0);
    write(at.add(taken, at.number(1)), steps, zero, 0);
    // A token needs only a number that differs in each iteration, and one for all lanes is cheaper.
    for (BlockArgument variable : header->getArguments())
      if (countsTurns(variable))
        variable.replaceAllUsesWith(
            py::ConvertOp::create(builder, variable.getType(), taken, nullptr));
    cf::CondBranchOp::create(
        builder,
        at.compare(Comparison::Gt, py::BusyLanesOp::create(builder, counterType()), fewest), step,
        ValueRange(), wait, header->getArguments(), tuning::usually);
  }

  /// Copies each lane's words out, and gives the finished lanes new iterations. Those of a waiting
  /// lane are copied again later. Returns the next iteration, and how many lanes have work.
  std::pair<Value, Value> handOver(Value next) {
    // Reading `own` one lane at a time would keep it out of registers.
    Value staged = newBuffer(lanes, words);
    for (auto [word, type] : types)
      write(read(own, lane, word, type), staged, lane, word);
    Block *header = newBlock(3), *body = newBlock(0), *after = newBlock(0);
    cf::BranchOp::create(builder, header, ValueRange{at.number(0), next, at.number(0)});
    Value each = header->getArgument(0), claimed = header->getArgument(1),
          unfinished = header->getArgument(2);
    builder.setInsertionPointToEnd(header);
    cf::CondBranchOp::create(builder, py::HasNextOp::create(builder, each, at.number(lanes)), body,
                             after);

    builder.setInsertionPointToEnd(body);
    Value iteration = read(state, each, Iteration), status = read(state, each, LaneStatus);
    for (auto [word, type] : types)
      write(read(staged, each, word, type), results, iteration, word);
    Value takes = both(builder, at.compare(Comparison::Eq, status, at.number(Finished)),
                       at.compare(Comparison::Lt, claimed, count));
    auto oneIf = [&](Value condition) -> Value {
      return py::SelectOp::create(builder, condition, at.number(1), at.number(0));
    };
    status = py::SelectOp::create(builder, takes, at.number(Fresh), status);
    write(py::SelectOp::create(builder, takes, claimed, iteration), state, each, Iteration);
    write(status, state, each, LaneStatus);
    cf::BranchOp::create(builder, header,
                         ValueRange{at.add(each, at.number(1)), at.add(claimed, oneIf(takes)),
                                    at.add(unfinished, oneIf(at.compare(Comparison::Ne, status,
                                                                        at.number(Finished))))});
    builder.setInsertionPointToEnd(after);
    return {claimed, unfinished};
  }

  void judge(Value rounds, int64_t leastSteps) {
    Value zero = at.number(0);
    Value least = py::BinaryOp::create(builder, counterType(), BinaryKind::Mul, rounds,
                                       at.number(leastSteps), nullptr, /*internal=*/true);
    write(at.compare(Comparison::Ge, read(steps, zero, 0), least), results, zero, words);
  }

  func::FuncOp kernel;
  unsigned lanes, words;
  Loop loop;
  Counting at;
  ImplicitLocOpBuilder &builder;
  Value lane, count, results;
  Value own, state, steps, isFresh;
  /// Of what is recorded at each word.
  std::map<unsigned, Type> types;
};

} // namespace

void refillLanes(func::FuncOp kernel, unsigned lanes, unsigned words, int64_t leastSteps) {
  Refiller(kernel, lanes, words).run(leastSteps);
}

} // namespace pvjit
