// The function that is being built: where the next op goes, and its constants.
#pragma once

#include "Values.h"

#include <map>

namespace pvjit::frontend {

class IRBuilder {
public:
  explicit IRBuilder(mlir::func::FuncOp function);

  /// For an op with no effect that Python could see. Emitter::create takes any.
  template <typename Op, typename... Arguments>
  Op create(Arguments &&...arguments) {
    return Op::create(builder, std::forward<Arguments>(arguments)...);
  }
  /// The op's result, or what its folder makes of it.
  template <typename Op, typename... Arguments>
  Value fold(Arguments &&...arguments) {
    return folded(create<Op>(std::forward<Arguments>(arguments)...));
  }

  mlir::MLIRContext *context() const { return builder.getContext(); }
  mlir::Builder attributes() const { return builder; }
  template <typename T, typename... Arguments>
  T type(Arguments &&...arguments) const {
    return T::get(context(), std::forward<Arguments>(arguments)...);
  }
  Type boolType() const { return attributes().getI1Type(); }
  Type objectType() const { return type<py::ObjectType>(); }

  // Constants are made once, in the entry block, so that equal ones are the same value.
  Value singleton(Type type) { return constant(type, nullptr); }
  Value unbound() { return singleton(type<py::UnboundType>()); }
  Value none() { return singleton(type<py::NoneType>()); }
  Value boolean(bool value) { return constant(boolType(), builder.getBoolAttr(value)); }
  Value integer(int64_t value) { return integer(llvm::APInt(64, value, /*isSigned=*/true)); }
  Value integer(const llvm::APInt &value);
  Value real(double value);
  Value known(ObjectId object) { return singleton(type<py::KnownType>(object)); }
  /// For one of those that is a number, a copy that stands for an object of its own. Any other
  /// value stays as it is.
  Value unshared(Value value);
  /// A new stand-in for a cell or a generator.
  Value mark(LazyKind kind) {
    return singleton(type<py::LazyType>(kind, ++marks, ArrayRef<Type>()));
  }
  /// What the dispatcher has read into this word at entry, and whether it is wanted for the first
  /// time.
  std::pair<Value, bool> captured(Type type, unsigned word);

  Value tuple(ArrayRef<Value> fields);
  Value lazy(LazyKind kind, int64_t detail, ArrayRef<Value> fields);

  mlir::Location location() const { return builder.getLoc(); }
  void setLocation(mlir::Location location) { builder.setLoc(location); }
  mlir::Block *newBlock() { return &function.getBody().emplaceBlock(); }
  /// Null once the path has ended.
  mlir::Block *block() const { return builder.getInsertionBlock(); }
  bool isReachable() const { return block() != nullptr; }
  void enter(mlir::Block *next) { builder.setInsertionPointToEnd(next); }
  void endPath() { builder.clearInsertionPoint(); }
  /// Runs `make` just after the value's definition, so that its ops dominate all that the value
  /// does.
  Value besideDefinitionOf(Value value, llvm::function_ref<Value()> make);

  /// Has each check of assumptions cover the captured arrays, which no state need have.
  void finish();

private:
  Value constant(Type type, mlir::Attribute value);
  Value folded(mlir::Operation *op);

  mlir::func::FuncOp function;
  mlir::ImplicitLocOpBuilder builder;
  llvm::DenseMap<std::pair<Type, mlir::Attribute>, Value> constants;
  std::map<unsigned, Value> capturedValues;
  int64_t marks = 0;
};

} // namespace pvjit::frontend
