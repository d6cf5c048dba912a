// Python can tell equal numbers apart, so an unboxed number may have an *origin*: the object that
// it came from, or was first boxed as. Boxing it gives that object again.
//
// An origin is a constant, an argument, an object, an object that may be unbound, or an address
// that may be 0. An address owns nothing, so carrying one leaves a loop free of reference counts.
// It may be a *token*, which stands for an object that is made only if the number is ever boxed.
#pragma once

#include "pvjit/Dialect/TypeRules.h"

#include "llvm/ADT/EquivalenceClasses.h"

#include <map>
#include <set>

namespace pvjit::frontend {

class Emitter;

/// For each number in a type, in the order of ValueType::forEachNumber, an origin or null.
using NumberOrigins = llvm::SmallVector<mlir::Value, 2>;

class Identity {
public:
  explicit Identity(Emitter &emitter) : emitter(emitter) {}

  mlir::Value originOf(mlir::Value number) const;
  /// Null unless the number is sure to have an object.
  mlir::Value certainOriginOf(mlir::Value number) const;
  /// Those of a value that is about to be widened to `type`.
  NumberOrigins originsOf(mlir::Value value, mlir::Type type) const;
  NumberOrigins originsOf(mlir::Value value) const { return originsOf(value, value.getType()); }
  /// For a value that has just been made.
  void define(mlir::Value value, llvm::ArrayRef<mlir::Value> origins);
  /// For the rest of the present path.
  void update(mlir::Value value, llvm::ArrayRef<mlir::Value> origins);
  /// The origins of the numbers in a tuple that is this object.
  NumberOrigins itemsOf(mlir::Value object, mlir::Type tuple);

  /// A field or an alternative, which is the same value each time if it has numbers.
  mlir::Value partOf(mlir::Value whole, unsigned index);
  /// What a state has in the value's place.
  mlir::Value forState(mlir::Value value);
  /// The value together with its origins, if it has any.
  mlir::Value withOrigins(mlir::Value value);

  /// The type of a block argument or parameter that covers `type` and takes this origin too.
  mlir::Type carrierOf(mlir::Value origin, mlir::Type type) const;
  mlir::Value carry(mlir::Value origin, mlir::Type carrier);
  /// Keeps the origins of live numbers alive, so that a loop can carry their addresses.
  void pinAll();

  // A number with no object may come to be in two values, of which neither knows of the other. That
  // is noted, and if it could then be seen, the next round gives it a token or an object first.

  /// Must precede passing the value to a block argument, a select or a parameter.
  void beforePassing(mlir::Value value);
  void notePassed(mlir::Value value, mlir::Value result);
  /// Returns `result`, which is the object of `number` if the condition holds.
  mlir::Value sameIf(mlir::Value condition, mlir::Value number, mlir::Value result);
  /// Whether beforePassing would box anything.
  bool boxesHere() const;
  /// Must precede making an object of it.
  void beforeBoxing(mlir::Value value);
  /// Whether another live slot has the number too.
  bool isShared(mlir::Value number);
  void finish(mlir::ValueRange parameters);

private:
  using Site = std::pair<ObjectId, unsigned>;
  struct Boxing {
    mlir::Value value;
    llvm::SmallVector<mlir::Value> others;
  };

  bool mayUseTokens() const;
  /// Gives it an origin, if it has none.
  void identify(mlir::Value number);
  mlir::Value existingPart(mlir::Value whole, unsigned index) const;
  void collect(mlir::Value value, mlir::Type type, NumberOrigins &origins) const;
  void assign(mlir::Value value, llvm::ArrayRef<mlir::Value> &origins, bool isLasting);
  /// The numbers in it, or where its parts are not known the value itself.
  void addNumbers(mlir::Value value, llvm::SmallVectorImpl<mlir::Value> &numbers) const;
  llvm::SmallVector<mlir::Value> liveNumbers();

  Emitter &emitter;
  llvm::DenseMap<mlir::Value, mlir::Value> lasting;
  llvm::DenseMap<std::pair<mlir::Value, unsigned>, mlir::Value> parts;
  llvm::DenseMap<mlir::Value, mlir::Value> addresses;
  /// The addresses that are sure not to be 0.
  llvm::DenseSet<mlir::Value> identified;
  /// Values that may be one number.
  llvm::EquivalenceClasses<const void *> relatives;
  std::vector<std::pair<mlir::Value, Site>> sharings;
  std::vector<Boxing> boxings;
};

} // namespace pvjit::frontend
