// Builtins that take an inlined generator's items as they come.
//
// Meanwhile two slots lie above the call's operands, from which the driver can make the call again
// after an exit: what has been gathered, and beside it the error of a sum or a set. A step runs
// while the generator's frame is still the innermost, so it may exit but must run no Python code.

#include "Frontend/Calls/InlinedGenerators.h"

namespace pvjit::frontend {
namespace {

struct Progress {
  Value gathered;
  Value beside;
};

struct Consumer;

/// One item, and one alternative of each part of the progress.
struct Step {
  Emitter &emitter;
  const Consumer &row;
  Progress progress;
  Value item;
};

struct Consumer {
  enum Kind : uint8_t {
    Collects,      // gathers a list, which the builtin is then given
    Distinguishes, // gathers a list of what is new to the set beside it
    Searches,      // gathers a bool, until that differs from `detail`
    Adds,
    Chooses, // gathers the best item, by the comparison `detail`
    TakesOne,
  };
  llvm::StringRef name;
  Kind kind;
  /// Leaves `gathered` null if the item has no native form.
  Progress (*step)(const Step &step);
  int detail = 0;
  /// Where the generator is among the arguments.
  unsigned position = 0;
};

Progress collect(const Step &step) {
  step.emitter.act("Append", nullptr, {step.progress.gathered, step.emitter.box(step.item)},
                   /*takes=*/true);
  return step.progress;
}

Progress search(const Step &step) {
  auto [emitter, row, progress, item] = step;
  if (!isObject(item) || emitter.classOf(item))
    return {truth(emitter, item), progress.beside};
  Value status = emitter.read("PlainTruth", emitter.type<py::IntType>(int64Bound), item);
  emitter.guard(compareInts(emitter, Comparison::Ge, status, emitter.integer(0)), ExitReason::Type);
  return {isPositive(emitter, status), progress.beside};
}

Progress distinguish(const Step &step) {
  auto [emitter, row, progress, item] = step;
  Value key = emitter.box(item);
  Value found =
      emitter.read("FindInSet", emitter.type<py::IntType>(int64Bound), {progress.beside, key});
  emitter.guard(compareInts(emitter, Comparison::Ge, found, emitter.integer(0)), ExitReason::Type);
  emitter.act("AddIfNew", nullptr, {progress.beside, progress.gathered, found, key});
  return progress;
}

Progress take(const Step &step) { return {step.item, step.progress.beside}; }

Progress choose(const Step &step) {
  auto [emitter, row, progress, item] = step;
  if (!isReal(item.getType()))
    return {};
  if (isa<py::UnboundType>(progress.gathered.getType()))
    return {item, progress.beside};
  Value isBetter =
      truth(emitter, compare(emitter, Comparison(row.detail), item, progress.gathered));
  return {emitter.pick(isBetter, item, progress.gathered), progress.beside};
}

Value corrected(Emitter &emitter, Progress progress) {
  bool hasError = isa<py::FloatType>(progress.gathered.getType()) &&
                  isa<py::FloatType>(progress.beside.getType());
  return hasError ? floatBinary(emitter, BinaryKind::Add, progress.gathered, progress.beside)
                  : progress.gathered;
}

/// Neumaier's step.
Progress addWithError(Emitter &emitter, Progress progress, Value item) {
  auto plus = [&](Value a, Value b) { return floatBinary(emitter, BinaryKind::Add, a, b); };
  auto size = [&](Value a) { return floatUnary(emitter, UnaryKind::Abs, a); };
  Value total = plus(progress.gathered, item);
  Value isSmaller = compareAsFloats(emitter, Comparison::Ge, size(progress.gathered), size(item));
  Value lost = plus(floatBinary(emitter, BinaryKind::Sub,
                                emitter.select(isSmaller, progress.gathered, item), total),
                    emitter.select(isSmaller, item, progress.gathered));
  Value error = plus(progress.beside, lost);
  emitter.guard(
      compareAsFloats(emitter, Comparison::Lt, size(error), emitter.real(largestSumError)),
      ExitReason::Inexact);
  return {total, error};
}

Progress add(const Step &step) {
  auto [emitter, row, progress, item] = step;
  if (!isReal(item.getType()))
    return {};
  // Beyond 64 bits CPython changes to another loop, and stays there.
  auto bounded = [&](Value value) {
    return isa<py::IntType>(value.getType()) ? narrowInt(emitter, value, int64Bound) : value;
  };
  bool compensatesInts =
      emitter.frame().code().behaviour.compensation == bytecode::Compensation::FloatsAndInts;
  if (isa<py::FloatType>(progress.gathered.getType()) &&
      isa<py::FloatType>(progress.beside.getType()) &&
      (compensatesInts ? !isa<py::ScalarType>(item.getType()) : isa<py::FloatType>(item.getType())))
    return addWithError(emitter, progress,
                        convert(emitter, bounded(item), progress.beside.getType()));
  Value total =
      isa<py::ScalarType>(item.getType()) ? corrected(emitter, progress) : progress.gathered;
  return {bounded(binary(emitter, BinaryKind::Add, total, bounded(item))), progress.beside};
}

constexpr Consumer rows[] = {
    {"all", Consumer::Searches, search, 1},
    {"any", Consumer::Searches, search, 0},
    {"list", Consumer::Collects, collect},
    {"max", Consumer::Chooses, choose, int(Comparison::Gt)},
    {"min", Consumer::Chooses, choose, int(Comparison::Lt)},
    {"next", Consumer::TakesOne, take},
    {"set", Consumer::Distinguishes, distinguish},
    {"sorted", Consumer::Collects, collect},
    {"str.join", Consumer::Collects, collect, 0, 1},
    {"sum", Consumer::Adds, add},
    {"tuple", Consumer::Collects, collect},
};

/// For an object of which nothing has been seen yet. It exits unless that is a bool, an int or a
/// float.
Value guessNumber(Emitter &emitter, Value object) {
  auto isA = [&](llvm::StringRef name) {
    return emitter.test("HasClass",
                        {object, emitter.box(emitter.known(emitter.host.builtinClass(name)))});
  };
  emitter.choose(
      emitter.test("IsSmallInt", object),
      [&] {
        emitter.push(emitter.read("IntValue", emitter.type<py::IntType>(smallIntBound), object));
        emitter.identity.define(emitter.peek(), object);
      },
      [&] {
        emitter.choose(
            isA("bool"), [&] { emitter.push(emitter.isSame(object, TrueId)); },
            [&] {
              emitter.guard(isA("float"), ExitReason::Type);
              emitter.push(emitter.unbox(object, emitter.type<py::FloatType>()));
            });
      });
  return emitter.pop();
}

bool accepts(const Consumer &row, const Arguments &arguments, const FunctionInfo &source) {
  size_t others = arguments.positional.size() - 1 - row.position;
  // A generator function's result would be in the StopIteration.
  if (row.kind == Consumer::TakesOne)
    return others <= 1 && arguments.keywords.empty() && source.isComprehension();
  return others == 0 &&
         llvm::all_of(llvm::make_first_range(arguments.keywords), [&](llvm::StringRef keyword) {
           return (row.kind == Consumer::Chooses && keyword == "default") ||
                  (row.name == "sorted" && (keyword == "key" || keyword == "reverse"));
         });
}

class Consumption {
public:
  Consumption(Emitter &emitter, const Consumer &row, Value generator)
      : emitter(emitter), row(row), generator(generator), depth(emitter.path.frames.size() - 1),
        first(emitter.frame().slots.size()) {}

  /// Leaves what has been gathered on top of the operands.
  void run() {
    Value beside = startBeside();
    emitter.push(start());
    emitter.push(beside);
    interpretGenerator(emitter, generator, [&] { return onYield(); });
    if (!emitter.isReachable())
      return;
    beside = emitter.pop();
    if (row.kind == Consumer::Distinguishes)
      emitter.replaceTop(1, beside);
    if (row.kind == Consumer::Adds)
      emitter.push(emitter.split(emitter.pop(), [&](ArrayRef<Value> total) {
        return corrected(emitter, {total[0], beside});
      }));
  }

private:
  Value start() {
    return row.kind == Consumer::Collects || row.kind == Consumer::Distinguishes
               ? buildList(emitter, {})
           : row.kind == Consumer::Searches ? emitter.boolean(row.detail != 0)
           : row.kind == Consumer::Adds     ? emitter.integer(0)
                                            : emitter.unbound();
  }

  Value startBeside() {
    if (row.kind == Consumer::Distinguishes)
      return emitter.withClass(emitter.make("NewSet", emitter.objectType(), {}), "set");
    bool compensates =
        emitter.frame().code().behaviour.compensation != bytecode::Compensation::None;
    return row.kind == Consumer::Adds && compensates ? emitter.real(0) : emitter.none();
  }

  Frame &caller() { return emitter.path.frames[depth]; }

  Value onYield() {
    unsigned callsOut = emitter.callsOut;
    if (llvm::is_contained({Consumer::Collects, Consumer::Distinguishes, Consumer::TakesOne},
                           row.kind))
      store(row.step({emitter,
                      row,
                      {caller().slots[first], caller().slots[first + 1]},
                      emitter.outliving(emitter.peek())}));
    else
      Speculation::onTop(emitter, 1).narrow(0U, [&] { stepOnEachAlternative(); });
    if (emitter.callsOut != callsOut || emitter.generality() != Feedback::Narrow)
      giveUp();
    if (!emitter.isReachable())
      return nullptr;
    emitter.replaceTop(1, emitter.none());
    Value gathered = caller().slots[first];
    if (row.kind == Consumer::Searches)
      return row.detail != 0 ? emitter.logicalNot(gathered) : gathered;
    return row.kind == Consumer::TakesOne ? emitter.boolean(true) : nullptr;
  }

  void stepOnEachAlternative() {
    Value item = emitter.peek();
    if (row.kind != Consumer::Searches && isObject(item) && !emitter.classOf(item))
      item = guessNumber(emitter, item);
    Value beside = caller().slots[first + 1];
    emitter.split({caller().slots[first], item}, [&](ArrayRef<Value> narrowed) {
      store(row.step({emitter, row, {narrowed[0], beside}, narrowed[1]}));
      return emitter.none();
    });
  }

  void store(Progress progress) {
    if (!progress.gathered) {
      giveUp();
      return;
    }
    emitter.replaceSlot(caller(), first, progress.gathered);
    emitter.replaceSlot(caller(), first + 1, progress.beside);
  }

  void giveUp() {
    if (emitter.isReachable())
      emitter.learn(emitter.decisions.escapingGenerators, emitter.frame().origin);
  }

  Emitter &emitter;
  const Consumer &row;
  Value generator;
  size_t depth;
  /// The first of the two slots.
  size_t first;
};

Value exhaustedIterator(Emitter &emitter) {
  Value zero = emitter.integer(0);
  return emitter.lazy(LazyKind::Iterator, 0,
                      {emitter.lazy(LazyKind::Range, 1, {zero, zero, emitter.integer(1)}), zero});
}

/// Calls the builtin in the ordinary way, with something else in the generator's place.
void callWith(Emitter &emitter, Value callee, Arguments arguments, unsigned operandCount,
              unsigned position, Value items) {
  emitter.replaceEverywhere(std::exchange(arguments.positional[position], items), items);
  // Running the generator may have allocated or changed these.
  llvm::copy(emitter.top(arguments.keywords.size()),
             llvm::make_second_range(arguments.keywords).begin());
  call(emitter, callee, arguments, operandCount);
}

} // namespace

bool consumeGenerator(Emitter &emitter, llvm::StringRef name, Value callee,
                      const Arguments &arguments, unsigned operandCount) {
  const Consumer *row =
      llvm::find_if(rows, [&](const Consumer &each) { return each.name == name; });
  if (row == std::end(rows) || arguments.positional.size() <= row->position ||
      emitter.instruction().op != bytecode::Op::Call)
    return false;
  Value generator = arguments.positional[row->position];
  const Frame *source = waitingFrameOf(emitter, generator);
  if (!source || emitter.peek(emitter.instruction().argument - 1) != generator ||
      !accepts(*row, arguments, *source->info) ||
      (row->position > 0 && !emitter.hasClass(arguments.positional.front(), "str")))
    return false;
  Consumption(emitter, *row, generator).run();
  if (!emitter.isReachable())
    return true;
  Value gathered = emitter.pop();
  if (row->name == "tuple") {
    emitter.replaceEverywhere(generator, gathered);
    emitter.replaceTop(
        operandCount,
        emitter.withClass(emitter.invokePure(Helper::ListToTuple, gathered), "tuple"));
    return true;
  }
  if (row->kind == Consumer::Collects && row->name != "list") {
    callWith(emitter, callee, arguments, operandCount, row->position, gathered);
    return true;
  }
  if (row->name == "list")
    emitter.make("FitGathered", nullptr, gathered);
  emitter.push(gathered);
  emitter.splitUnbound(emitter.frame().slots.size() - 1, [&] {
    Value result = emitter.pop();
    if (!isa<py::UnboundType>(result.getType()))
      emitter.replaceTop(operandCount, result);
    else if (emitter.peek() != generator)
      emitter.replaceTop(operandCount, emitter.peek());
    else if (emitter.isGeneric())
      callWith(emitter, callee, arguments, operandCount, 0, exhaustedIterator(emitter));
    else {
      // It is about to raise, and a result of any type would spoil the others.
      emitter.replaceEverywhere(generator, exhaustedIterator(emitter));
      emitter.exit(ExitReason::Error);
    }
  });
  return true;
}

} // namespace pvjit::frontend
