// Python can tell equal numbers apart, so an unboxed number may have an *origin*: the object that
// it came from, or was first boxed as. Boxing it gives that object again.
//
// An origin is a constant, an argument, an object, an object that may be unbound, or an address
// that may be 0. An address owns nothing, so carrying one leaves a loop free of reference counts.
// It may be a *token*, which stands for an object that is made only if the number is ever boxed.
#pragma once

#include "Values.h"

#include "llvm/ADT/EquivalenceClasses.h"

#include <map>

namespace pvjit::frontend {

/// For each number in a type, in the order of ValueType::forEachNumber, an origin or null.
using NumberOrigins = SmallVector<Value, 2>;

/// The part of that which depends on the path.
class PathOrigins {
public:
  /// The origin that a number has got since it was made, or null.
  Value find(Value number) const { return origins.lookup(number); }
  void set(Value number, Value origin) { origins[number] = origin; }

  /// The origins that loops keep alive, so that they can carry their addresses.
  ArrayRef<Value> pins() const { return pinned; }
  void pin(Value origin) {
    if (!llvm::is_contained(pinned, origin))
      pinned.push_back(origin);
  }
  /// For each loop around this point, a number that differs on each of its turns.
  ArrayRef<Value> turns() const { return loopTurns; }
  void enterLoop(Value turn) { loopTurns.push_back(turn); }
  void leaveLoop(size_t pinsOutside, llvm::function_ref<bool(Value)> isInside) {
    pinned.truncate(pinsOutside);
    loopTurns.pop_back();
    for (auto &[number, origin] : llvm::make_early_inc_range(origins))
      if (isInside(origin))
        origins.erase(number);
  }
  /// Where another path joins.
  void meet(const PathOrigins &other) { keepCommon(origins, other.origins); }

private:
  llvm::SmallDenseMap<Value, Value> origins;
  SmallVector<Value, 2> pinned, loopTurns;
};

class Identity {
public:
  explicit Identity(Emitter &emitter) : emitter(emitter) {}

  /// The one value for a number that is this object, given the shared constant for it.
  Value constant(ObjectId object, Value shared);
  Value originOf(Value number) const;
  /// Null unless the number is sure to have an object.
  Value certainOriginOf(Value number) const;
  /// Those of a value that is about to be widened to `type`.
  NumberOrigins originsOf(Value value, Type type) const;
  NumberOrigins originsOf(Value value) const { return originsOf(value, value.getType()); }
  /// For a value that has just been made.
  void define(Value value, ArrayRef<Value> origins);
  /// For the rest of the present path.
  void update(Value value, ArrayRef<Value> origins);
  /// The origins of the numbers in a tuple that is this object.
  NumberOrigins itemsOf(Value object, Type tuple);

  /// A field or an alternative, which is the same value each time if it has numbers.
  Value partOf(Value whole, unsigned index);
  /// What a state has in the value's place.
  Value forState(Value value);
  /// The value together with its origins, if it has any.
  Value withOrigins(Value value);

  /// The type of a block argument or parameter that covers `type` and takes this origin too.
  Type carrierOf(Value origin, Type type) const;
  Value carry(Value origin, Type carrier);
  /// Keeps the origins of live numbers alive, so that a loop can carry their addresses.
  void pinAll();

  // A number with no object may come to be in two values, of which neither knows of the other. That
  // is noted, and if it could then be seen, the next round gives it a token or an object first.

  /// Must precede passing the value to a block argument, a select or a parameter.
  void beforePassing(Value value);
  void notePassed(Value value, Value result);
  /// Returns `result`, which is the object of `number` if the condition holds.
  Value sameIf(Value condition, Value number, Value result);
  /// Whether beforePassing would box anything.
  bool boxesHere() const;
  /// Must precede making an object of it.
  void beforeBoxing(Value value);
  /// Must precede an exit into code that this version lacks, which may compare any live numbers.
  void beforeUnseenCode();
  /// Whether another live slot has the number too.
  bool isShared(Value number);
  void finish(mlir::ValueRange parameters);

private:
  struct Boxing {
    Value value;
    SmallVector<Value> others;
  };

  bool mayUseTokens() const;
  /// Gives it an origin, if it has none.
  void identify(Value number);
  Value existingPart(Value whole, unsigned index) const;
  void collect(Value value, Type type, NumberOrigins &origins) const;
  void assign(Value value, ArrayRef<Value> &origins, bool isLasting);
  /// The numbers in it, or where its parts are not known the value itself.
  void addNumbers(Value value, llvm::SmallVectorImpl<Value> &numbers) const;
  SmallVector<Value> liveNumbers();

  Emitter &emitter;
  llvm::DenseMap<Value, Value> lasting;
  llvm::DenseMap<std::pair<Value, unsigned>, Value> parts;
  llvm::DenseMap<Value, Value> addresses;
  /// The addresses that are sure not to be 0.
  llvm::DenseSet<Value> identified;
  /// Values that may be one number.
  llvm::EquivalenceClasses<const void *> relatives;
  std::vector<std::pair<Value, SiteKey>> sharings;
  std::vector<Boxing> boxings;
  std::map<ObjectId, Value> constants;
  unsigned tokenSites = 0;
};

} // namespace pvjit::frontend
