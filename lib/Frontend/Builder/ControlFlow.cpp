#include "ControlFlow.h"

#include "Composites.h"
#include "Merging.h"

namespace pvjit::frontend {

Edge branch(Emitter &emitter, Value condition) {
  mlir::Block *ifTrue = emitter.ir().newBlock();
  mlir::Block *ifFalse = emitter.ir().newBlock();
  emitter.create<mlir::cf::CondBranchOp>(condition, ifTrue, ifFalse);
  emitter.ir().enter(ifTrue);
  return emitter.forkTo(ifFalse);
}

void choose(Emitter &emitter, Value condition, llvm::function_ref<void()> ifTrue,
            llvm::function_ref<void()> ifFalse) {
  if (std::optional<bool> known = constantBool(condition)) {
    (*known ? ifTrue : ifFalse)();
    return;
  }
  Edge otherwise = branch(emitter, condition);
  std::vector<Edge> arms;
  auto run = [&](llvm::function_ref<void()> arm) {
    arm();
    if (emitter.ir().isReachable())
      arms.push_back(emitter.suspend());
  };
  run(ifTrue);
  emitter.resume(std::move(otherwise));
  run(ifFalse);
  merge(emitter, arms);
}

void splitUnbound(Emitter &emitter, size_t slot, llvm::function_ref<void()> body) {
  Value value = emitter.frame().slots[slot];
  ArrayRef<Type> alternatives =
      isa<py::UnionType>(value.getType()) ? py::fieldsOf(value.getType()) : ArrayRef<Type>();
  if (llvm::none_of(alternatives, llvm::IsaPred<py::UnboundType>)) {
    body();
    return;
  }
  std::function<void(unsigned)> from = [&](unsigned index) {
    auto held = [&] {
      emitter.frames().replaceSlot(slot, isa<py::UnboundType>(alternatives[index])
                                             ? emitter.ir().unbound()
                                             : fieldOf(emitter, value, index));
      body();
    };
    index + 1 == alternatives.size() ? held()
                                     : choose(emitter, emitter.create<py::HoldsOp>(value, index),
                                              held, [&] { from(index + 1); });
  };
  from(0);
}

Value split(Emitter &emitter, ArrayRef<Value> values,
            llvm::function_ref<Value(ArrayRef<Value>)> body) {
  const Value *either =
      llvm::find_if(values, [](Value v) { return isa<py::UnionType>(v.getType()); });
  if (either == values.end())
    return body(values);

  std::vector<Edge> arms;
  ArrayRef<Type> alternatives = py::fieldsOf(either->getType());
  for (auto [index, alternative] : llvm::enumerate(alternatives)) {
    std::optional<Edge> rest;
    if (index + 1 < alternatives.size())
      rest = branch(emitter, emitter.create<py::HoldsOp>(*either, index));
    SmallVector<Value> narrowed(values);
    std::ranges::replace(narrowed, *either, fieldOf(emitter, *either, index));
    if (Value result = split(emitter, narrowed, body); emitter.ir().isReachable()) {
      emitter.frames().push(result);
      arms.push_back(emitter.suspend());
    }
    if (rest)
      emitter.resume(std::move(*rest));
  }
  merge(emitter, arms);
  return emitter.ir().isReachable() ? emitter.frames().pop() : nullptr;
}

} // namespace pvjit::frontend
