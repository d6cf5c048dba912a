// Builtins that take an inlined generator's items as they come.
//
// Meanwhile two slots lie above the call's operands, from which the driver can make the call again
// after an exit: what has been gathered, and beside it the error of a sum or a set. A step runs
// while the generator's frame is still the innermost, so it may exit but must run no Python code.

#include "Frontend/Builder/Boxing.h"
#include "Frontend/Builder/Composites.h"
#include "Frontend/Builder/ControlFlow.h"
#include "Frontend/Builder/Exits.h"
#include "Frontend/Builder/Feedback.h"
#include "Frontend/Builder/Lifetimes.h"
#include "Frontend/Builder/RuntimeCalls.h"
#include "Frontend/Calls/Calls.h"
#include "Frontend/Calls/InlinedGenerators.h"
#include "Frontend/Numbers/Numbers.h"
#include "Frontend/Objects/Classes.h"
#include "Frontend/Objects/Objects.h"
#include "Frontend/Walk/Speculation.h"
#include "Frontend/Walk/Walk.h"

namespace pvjit::frontend {
namespace {

struct Gathered {
  Value gathered;
  Value beside;
};

struct Consumer;

/// One item, and one alternative of each part of what has been gathered.
struct Step {
  Emitter &emitter;
  const Consumer &row;
  Gathered soFar;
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
  Gathered (*step)(const Step &step);
  int detail = 0;
  /// Where the generator is among the arguments.
  unsigned position = 0;
};

Gathered collect(const Step &step) {
  callPrimitive(step.emitter, Primitive::Append,
                {step.soFar.gathered, box(step.emitter, step.item)});
  return step.soFar;
}

Gathered search(const Step &step) {
  auto [emitter, row, soFar, item] = step;
  if (!isObject(item) || classOf(emitter, item))
    return {truth(emitter, item), soFar.beside};
  Value status = callPrimitive(emitter, Primitive::PlainTruth, item);
  guard(emitter, compareInts(emitter, Comparison::Ge, status, emitter.ir().integer(0)),
        ExitReason::Type);
  return {isPositive(emitter, status), soFar.beside};
}

Gathered distinguish(const Step &step) {
  auto [emitter, row, soFar, item] = step;
  Value key = box(emitter, item);
  Value found = callPrimitive(emitter, Primitive::FindInSet, {soFar.beside, key});
  guard(emitter, compareInts(emitter, Comparison::Ge, found, emitter.ir().integer(0)),
        ExitReason::Type);
  callPrimitive(emitter, Primitive::AddIfNew, {soFar.beside, soFar.gathered, found, key});
  return soFar;
}

Gathered take(const Step &step) { return {step.item, step.soFar.beside}; }

Gathered choose(const Step &step) {
  auto [emitter, row, soFar, item] = step;
  if (!isReal(item.getType()))
    return {};
  if (isa<py::UnboundType>(soFar.gathered.getType()))
    return {item, soFar.beside};
  Value isBetter = truth(emitter, compare(emitter, Comparison(row.detail), item, soFar.gathered));
  return {pick(emitter, isBetter, item, soFar.gathered), soFar.beside};
}

Value corrected(Emitter &emitter, Gathered soFar) {
  bool hasError =
      isa<py::FloatType>(soFar.gathered.getType()) && isa<py::FloatType>(soFar.beside.getType());
  return hasError ? floatBinary(emitter, BinaryKind::Add, soFar.gathered, soFar.beside)
                  : soFar.gathered;
}

/// Neumaier's step.
Gathered addWithError(Emitter &emitter, Gathered soFar, Value item) {
  auto plus = [&](Value a, Value b) { return floatBinary(emitter, BinaryKind::Add, a, b); };
  auto size = [&](Value a) { return floatUnary(emitter, UnaryKind::Abs, a); };
  Value total = plus(soFar.gathered, item);
  Value isSmaller = compareAsFloats(emitter, Comparison::Ge, size(soFar.gathered), size(item));
  Value lost = plus(floatBinary(emitter, BinaryKind::Sub,
                                select(emitter, isSmaller, soFar.gathered, item), total),
                    select(emitter, isSmaller, item, soFar.gathered));
  Value error = plus(soFar.beside, lost);
  guard(emitter,
        compareAsFloats(emitter, Comparison::Lt, size(error), emitter.ir().real(largestSumError)),
        ExitReason::Inexact);
  return {total, error};
}

Gathered add(const Step &step) {
  auto [emitter, row, soFar, item] = step;
  if (!isReal(item.getType()))
    return {};
  // Once a sum outgrows 64 bits, CPython's `sum` switches to its generic loop for good, so exit
  // there.
  auto bounded = [&](Value value) {
    return isa<py::IntType>(value.getType()) ? narrowInt(emitter, value, int64Bound) : value;
  };
  bool compensatesInts =
      emitter.frame().code().behaviour.compensation == bytecode::Compensation::FloatsAndInts;
  if (isa<py::FloatType>(soFar.gathered.getType()) && isa<py::FloatType>(soFar.beside.getType()) &&
      (compensatesInts ? !isa<py::ScalarType>(item.getType()) : isa<py::FloatType>(item.getType())))
    return addWithError(emitter, soFar, convert(emitter, bounded(item), soFar.beside.getType()));
  Value total = isa<py::ScalarType>(item.getType()) ? corrected(emitter, soFar) : soFar.gathered;
  return {bounded(binary(emitter, BinaryKind::Add, total, bounded(item))), soFar.beside};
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
    return callPrimitive(emitter, Primitive::HasClass,
                         {object, emitter.ir().known(emitter.host().builtinClass(name))});
  };
  choose(
      emitter, callPrimitive(emitter, Primitive::IsSmallInt, object),
      [&] {
        emitter.frames().push(callPrimitive(emitter, Primitive::IntValue, object));
        emitter.identity().define(emitter.frames().peek(), object);
      },
      [&] {
        choose(
            emitter, isA("bool"), [&] { emitter.frames().push(isSame(emitter, object, TrueId)); },
            [&] {
              guard(emitter, isA("float"), ExitReason::Type);
              emitter.frames().push(unbox(emitter, object, emitter.ir().type<py::FloatType>()));
            });
      });
  return emitter.frames().pop();
}

bool accepts(const Consumer &row, const Arguments &arguments, const FunctionInfo &source) {
  size_t others = arguments.positional.size() - 1 - row.position;
  // `next` on a generator function's end puts its return value in the StopIteration. A generator
  // expression has none.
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
      : emitter(emitter), row(row), generator(generator),
        depth(emitter.frames().running().size() - 1), first(emitter.frame().slots.size()) {}

  /// Leaves what has been gathered on top of the operands.
  void run() {
    Value beside = startBeside();
    emitter.frames().push(start());
    emitter.frames().push(beside);
    interpretGenerator(emitter, generator, [&] { return onYield(); });
    if (!emitter.ir().isReachable())
      return;
    beside = emitter.frames().pop();
    if (row.kind == Consumer::Distinguishes)
      replaceTop(emitter, 1, beside);
    if (row.kind == Consumer::Adds)
      emitter.frames().push(split(emitter, emitter.frames().pop(), [&](ArrayRef<Value> total) {
        return corrected(emitter, {total[0], beside});
      }));
  }

private:
  Value start() {
    return row.kind == Consumer::Collects || row.kind == Consumer::Distinguishes
               ? buildList(emitter, {})
           : row.kind == Consumer::Searches ? emitter.ir().boolean(row.detail != 0)
           : row.kind == Consumer::Adds     ? emitter.ir().integer(0)
                                            : emitter.ir().unbound();
  }

  Value startBeside() {
    if (row.kind == Consumer::Distinguishes)
      return callPrimitive(emitter, Primitive::NewSet);
    bool compensates =
        emitter.frame().code().behaviour.compensation != bytecode::Compensation::None;
    return row.kind == Consumer::Adds && compensates ? emitter.ir().real(0) : emitter.ir().none();
  }

  const Frame &caller() { return emitter.frames().running()[depth]; }

  Value onYield() {
    unsigned callsOut = emitter.progress().callsOut();
    if (llvm::is_contained({Consumer::Collects, Consumer::Distinguishes, Consumer::TakesOne},
                           row.kind))
      store(row.step({emitter,
                      row,
                      {caller().slots[first], caller().slots[first + 1]},
                      outliving(emitter, emitter.frames().peek())}));
    else
      Speculation::onTop(emitter, 1).narrow(0U, [&] { stepOnEachAlternative(); });
    if (emitter.progress().callsOut() != callsOut || generality(emitter) != Feedback::Narrow)
      giveUp();
    if (!emitter.ir().isReachable())
      return nullptr;
    replaceTop(emitter, 1, emitter.ir().none());
    Value gathered = caller().slots[first];
    if (row.kind == Consumer::Searches)
      return row.detail != 0 ? logicalNot(emitter, gathered) : gathered;
    return row.kind == Consumer::TakesOne ? emitter.ir().boolean(true) : nullptr;
  }

  void stepOnEachAlternative() {
    Value item = emitter.frames().peek();
    if (row.kind != Consumer::Searches && isObject(item) && !classOf(emitter, item))
      item = guessNumber(emitter, item);
    Value beside = caller().slots[first + 1];
    split(emitter, {caller().slots[first], item}, [&](ArrayRef<Value> narrowed) {
      store(row.step({emitter, row, {narrowed[0], beside}, narrowed[1]}));
      return emitter.ir().none();
    });
  }

  void store(Gathered soFar) {
    if (!soFar.gathered) {
      giveUp();
      return;
    }
    emitter.frames().replaceSlot(caller(), first, soFar.gathered);
    emitter.frames().replaceSlot(caller(), first + 1, soFar.beside);
  }

  void giveUp() {
    if (emitter.ir().isReachable())
      emitter.decisions().add(emitter.decisions().escapingGenerators, emitter.frame().origin);
  }

  Emitter &emitter;
  const Consumer &row;
  Value generator;
  size_t depth;
  /// The first of the two slots.
  size_t first;
};

Value exhaustedIterator(Emitter &emitter) {
  Value zero = emitter.ir().integer(0);
  return emitter.ir().lazy(
      LazyKind::Iterator, 0,
      {emitter.ir().lazy(LazyKind::Range, 1, {zero, zero, emitter.ir().integer(1)}), zero});
}

/// Calls the builtin in the ordinary way, with something else in the generator's place.
void callWith(Emitter &emitter, Value callee, Arguments arguments, unsigned operandCount,
              unsigned position, Value items) {
  emitter.frames().replaceEverywhere(std::exchange(arguments.positional[position], items), items);
  // Running the generator may have allocated or changed these.
  llvm::copy(emitter.frames().top(arguments.keywords.size()),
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
  const Frame *source = emitter.frames().findWaiting(generator);
  if (!source || emitter.frames().peek(emitter.instruction().argument - 1) != generator ||
      !accepts(*row, arguments, *source->info) ||
      (row->position > 0 && !hasClass(emitter, arguments.positional.front(), "str")))
    return false;
  Consumption(emitter, *row, generator).run();
  if (!emitter.ir().isReachable())
    return true;
  Value gathered = emitter.frames().pop();
  if (row->name == "tuple") {
    emitter.frames().replaceEverywhere(generator, gathered);
    replaceTop(emitter, operandCount, callQuietly(emitter, Primitive::ListToTuple, gathered));
    return true;
  }
  if (row->kind == Consumer::Collects && row->name != "list") {
    callWith(emitter, callee, arguments, operandCount, row->position, gathered);
    return true;
  }
  if (row->name == "list")
    callPrimitive(emitter, Primitive::FitGathered, gathered);
  emitter.frames().push(gathered);
  splitUnbound(emitter, emitter.frame().slots.size() - 1, [&] {
    Value result = emitter.frames().pop();
    if (!isa<py::UnboundType>(result.getType()))
      replaceTop(emitter, operandCount, result);
    else if (emitter.frames().peek() != generator)
      replaceTop(emitter, operandCount, emitter.frames().peek());
    else if (isGeneric(emitter))
      callWith(emitter, callee, arguments, operandCount, 0, exhaustedIterator(emitter));
    else {
      // The builtin raises on no items. Exit, so that this path adds no type to the merged result.
      emitter.frames().replaceEverywhere(generator, exhaustedIterator(emitter));
      exitHere(emitter, ExitReason::Error);
    }
  });
  return true;
}

} // namespace pvjit::frontend
