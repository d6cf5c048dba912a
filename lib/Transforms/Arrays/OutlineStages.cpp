// Turns each op that runs over elements into py.stages. What lies between two of NumPy's own loops
// becomes a function, which the lowering puts in a loop over a block of elements.
#include "Elements.h"
#include "Transforms/Kernel.h"
#include "pvjit/Analysis/Loop.h"
#include "pvjit/Transforms/Passes.h"

#include <fmt/format.h>

using namespace mlir;

namespace pvjit {

#define GEN_PASS_DEF_OUTLINESTAGES
#include "pvjit/Transforms/Passes.h.inc"

namespace {

/// Whether only its own expression could read the array between the last effect and the assignment.
/// An exit goes back no further than that.
bool isUnread(py::AssignOp assign) {
  ElementExpression expression(assign.getValue());
  auto isElsewhere = [&](Value array) {
    return (cast<py::ArrayType>(array.getType()).getOrigins() &
            assign.getArray().getType().getOrigins()) == 0;
  };
  for (Operation *op = assign->getPrevNode(); op && !isEffect(op); op = op->getPrevNode()) {
    bool isHarmless = isa<py::ElementOp, py::LoadOp>(op)
                          ? expression.operations.contains(op) || isElsewhere(op->getOperand(0))
                          : py::isPure(op) || runsOverElements(op) || isa<py::NewArrayOp>(op) ||
                                (py::Effects(op).reads.isEmpty() && !py::needsGil(op));
    if (!isHarmless)
      return false;
  }
  return true;
}

bool addsFloats(Operation *op) {
  auto reduce = dyn_cast<py::ReduceOp>(op);
  return reduce && (reduce.getKind() == Reduction::Sum || reduce.getKind() == Reduction::Product) &&
         infoOf(reduce.getValue().getType().getDtype()).category == Category::Float;
}

class Stager {
public:
  Stager(Operation *op, bool isUnread, bool isRepeated)
      : op(op), value(op->getOperand(0)), expression(value),
        mayWarn(expression.mayWarn() || addsFloats(op)), isUnread(isUnread), isRepeated(isRepeated),
        builder(op->getLoc(), op) {}

  void run() {
    for (Value array : expression.arrays)
      addInput(array);
    for (Value scalar : expression.scalars)
      addInput(scalar);
    // The last register has to be the value, as a block of elements.
    if (Operation *last = value.getDefiningOp(); !expression.operations.contains(last))
      generate(value);
    else
      registerOf(value);
    replace();
  }

private:
  void addInput(Value input) {
    registers[input] = int(inputs.size());
    inputs.push_back(input);
  }

  int addStage(Attribute stage, ArrayRef<int> operands, Type output) {
    stages.push_back(stage);
    wiring.push_back(int(operands.size()));
    wiring.append(operands.begin(), operands.end());
    temporaries.push_back(output);
    return int(inputs.size() + temporaries.size()) - 1;
  }

  int registerOf(Value wanted) {
    if (auto element = wanted.getDefiningOp<py::ElementOp>())
      wanted = element.getArray();
    if (auto found = registers.find(wanted); found != registers.end())
      return found->second;
    auto ufunc = wanted.getDefiningOp<py::UfuncOp>();
    int number = ufunc
                     ? addStage(ufunc.getLoopAttr(),
                                llvm::map_to_vector(ufunc.getInputs(),
                                                    [&](Value input) { return registerOf(input); }),
                                wanted.getType())
                     : generate(wanted);
    return registers[wanted] = number;
  }

  /// Adds the ops that compute it from registers, and those registers' values.
  void gather(Value wanted, llvm::SetVector<Operation *> &body, llvm::SetVector<Value> &elements) {
    Operation *source = wanted.getDefiningOp();
    if (!expression.operations.contains(source) || body.contains(source))
      return;
    if (isa<py::ElementOp, py::UfuncOp>(source)) {
      elements.insert(wanted);
      return;
    }
    for (Value operand : source->getOperands())
      gather(operand, body, elements);
    body.insert(source);
  }

  int generate(Value wanted) {
    llvm::SetVector<Operation *> body;
    llvm::SetVector<Value> elements;
    gather(wanted, body, elements);
    llvm::MapVector<int, Type> parameters;
    for (Value element : elements)
      parameters[registerOf(element)] = element.getType();

    Kernel kernel(op, py::stageAttribute, builder.getI32IntegerAttr(int(parameters.size())),
                  llvm::to_vector(parameters.values()));
    if (mayWarn)
      kernel.function->setAttr(py::flagsAttribute, builder.getUnitAttr());
    for (Value element : elements)
      kernel.copies.map(element, kernel.function.getArgument(parameters.find(registerOf(element)) -
                                                             parameters.begin()));
    for (Operation *each : body)
      kernel.copy(each);
    py::ReturnOp::create(kernel.builder, kernel.valueOf(wanted));
    auto operands = llvm::to_vector(parameters.keys());
    for (Value scalar : kernel.finish())
      operands.push_back(registers.lookup(scalar));
    return addStage(SymbolRefAttr::get(kernel.function), operands, wanted.getType());
  }

  Value allocate(Type type, ValueRange shape) {
    return py::NewArrayOp::create(builder, type, ArrayInit::Empty, shape, ValueRange(),
                                  py::stateOperand(op)->get());
  }

  void replace() {
    SmallVector<Value> shape;
    Value destination;
    auto reduce = dyn_cast<py::ReduceOp>(op);
    if (auto collect = dyn_cast<py::CollectOp>(op)) {
      shape = collect.getShape();
      destination = allocate(collect.getType(), shape);
    } else if (auto assign = dyn_cast<py::AssignOp>(op)) {
      destination = assign.getArray();
      for (unsigned axis = 0; axis < assign.getArray().getType().getRank(); ++axis)
        shape.push_back(
            py::DimOp::create(builder, builder.getType<py::IntType>(axisBound), destination, axis));
    } else if (shape = reduce.getShape(); std::optional<unsigned> axis = reduce.getAxis()) {
      SmallVector<Value> reduced = shape;
      reduced[*axis] = py::createInt(builder, 1);
      if (cast<py::ArrayType>(reduce.getType()).getRank() < shape.size())
        reduced.erase(reduced.begin() + *axis);
      destination = allocate(reduce.getType(), reduced);
    }
    Layout layout =
        reduce ? reduce.getLayout() : cast<py::ArrayType>(destination.getType()).getLayout();
    auto staged = py::StagesOp::create(
        builder, destination ? Type() : reduce.getType(), shape, inputs, destination,
        py::stateOperand(op)->get(), builder.getArrayAttr(stages), wiring,
        builder.getTypeArrayAttr(temporaries), reduce ? reduce.getKind() : Reduction::None,
        layout == Layout::F ? Layout::F : Layout::C, reduce ? reduce.getAxisAttr() : nullptr,
        mayWarn, /*isNew=*/!isa<py::AssignOp>(op), isUnread, isRepeated);
    emitRemark(op->getLoc(), fmt::format("one pass over {} array{}, {}", expression.arrays.size(),
                                         expression.arrays.size() == 1 ? "" : "s",
                                         reduce                  ? "to reduce"
                                         : isa<py::AssignOp>(op) ? "to assign"
                                                                 : "into a new one"));
    if (op->getNumResults() == 1)
      op->getResult(0).replaceAllUsesWith(destination ? destination : staged.getResult());
    op->erase();
  }

  Operation *op;
  Value value;
  ElementExpression expression;
  bool mayWarn, isUnread, isRepeated;
  ImplicitLocOpBuilder builder;
  DenseMap<Value, int> registers;
  SmallVector<Value> inputs;
  SmallVector<Attribute> stages;
  SmallVector<int> wiring;
  SmallVector<Type> temporaries;
};

struct OutlineStages : impl::OutlineStagesBase<OutlineStages> {

  void runOnOperation() override {
    forEachOriginalFunction(getOperation(), [&](func::FuncOp function) { runOn(function); });
  }

  static void runOn(func::FuncOp function) {
    auto loops =
        llvm::filter_to_vector(llvm::make_pointer_range(function.getOps()), runsOverElements);
    // Asked first, since a py.stages does not say whether it is an effect.
    auto areUnread = llvm::map_to_vector(loops, [](Operation *op) {
      auto assign = dyn_cast<py::AssignOp>(op);
      return assign && (assign.getIsNew() || isUnread(assign));
    });
    if (loops.empty())
      return;
    // A function that is called directly is recursive, or too large to inline.
    bool isCalled = function.getName() != entryName;
    Blocks repeated;
    for (const Loop &loop : findLoops(function))
      repeated.insert_range(loop.blocks);
    for (auto [op, isUnread] : llvm::zip(loops, areUnread))
      Stager(op, isUnread, isCalled || repeated.contains(op->getBlock())).run();
    removeDeadCode(function);
  }
};

} // namespace

} // namespace pvjit
