// A whole-array operation on a few elements, as a plain loop in the function itself.
//
// The runtime reads the status flags to learn whether NumPy would warn, which takes longer than
// such a loop. But each flag that it heeds comes with an infinity or a NaN. So the loop tests its
// values instead, and leaves the operation to the runtime as soon as it meets one.
#include "Lowering.h"
#include "LoweringTuning.h"

#include "pvjit/ABI/Limits.h"

#include <cmath>

namespace pvjit::lowering {
namespace {

/// NumPy adds fewer floats than this one by one.
constexpr int64_t shortestPairwiseSum = 8;

mlir::func::FuncOp stageOf(Lowering &lowering, py::StagesOp op) {
  auto symbol =
      op.getStages().size() == 1 ? dyn_cast<mlir::FlatSymbolRefAttr>(op.getStages()[0]) : nullptr;
  return symbol ? lowering.shared.sources.lookup(symbol.getValue()) : nullptr;
}

py::ScalarType valueTypeOf(py::StagesOp op) {
  if (op.getStages().empty())
    return py::ScalarType::get(op.getContext(),
                               cast<py::ArrayType>(op.getInputs()[0].getType()).getDtype());
  return cast<py::ScalarType>(cast<mlir::TypeAttr>(op.getTemporaries()[0]).getValue());
}

/// A remainder can be finite although the division behind it has overflowed.
bool hidesFlags(mlir::Operation &op) {
  auto binary = dyn_cast<py::BinaryOp>(op);
  return binary && py::raisesFlags(&op) &&
         !llvm::is_contained({BinaryKind::Add, BinaryKind::Sub, BinaryKind::Mul, BinaryKind::Div},
                             binary.getKind());
}

/// Whether an infinity or a NaN here is sure to reach a result that is tested in its turn.
bool passesOn(mlir::OpOperand &use) {
  auto binary = dyn_cast<py::BinaryOp>(use.getOwner());
  return binary && (binary.getKind() != BinaryKind::Div || use.getOperandNumber() == 0);
}

class ShortLoop {
public:
  ShortLoop(Lowering &lowering, py::StagesOp op, mlir::Block *otherwise)
      : lowering(lowering), op(op), stage(stageOf(lowering, op)), type(valueTypeOf(op)),
        otherwise(otherwise) {
    for (Value length : op.getShape())
      shape.push_back(lowering.scalarOf(length));
  }

  Parts run() {
    size = number(1);
    for (Value length : shape) {
      // From 1 to the limit, each by itself so that the product cannot overflow.
      require(lowering.compare(CmpIPredicate::ult,
                               lowering.create<arith::SubIOp>(length, number(1)),
                               number(limits::shortArray)));
      size = lowering.create<arith::MulIOp>(size, length);
    }
    if (shape.size() > 1)
      require(lowering.compare(CmpIPredicate::ule, size, number(limits::shortArray)));
    if (op.getReduction() != Reduction::None)
      return reduce();
    assign();
    return {};
  }

private:
  using Body = llvm::function_ref<Parts(ArrayRef<Value> indices, ArrayRef<Value> carried)>;

  Value number(int64_t value) { return lowering.constant(lowering.i64, value); }
  const DTypeInfo &info() const { return infoOf(type.getDtype()); }

  void require(Value condition) {
    mlir::Block *next = lowering.newBlock();
    lowering.create<mlir::cf::CondBranchOp>(condition, next, otherwise, mlir::ValueRange(),
                                            ArrayRef<int32_t>{16, 1});
    lowering.builder.setInsertionPointToEnd(next);
  }

  void requireFinite(ArrayRef<Value> parts) {
    for (Value part : parts)
      require(isFinite(lowering, part));
  }

  /// Runs the body for each index that begins with `outer`, and gives what it has carried.
  Parts forEachIndex(Parts outer, Parts carried, Body body) {
    if (outer.size() == shape.size())
      return body(outer, carried);
    Value length = shape[outer.size()];
    carried.insert(carried.begin(), number(0));
    mlir::Block *header = lowering.newBlock(mlir::ValueRange(carried).getTypes());
    lowering.create<mlir::cf::BranchOp>(header, carried);
    lowering.builder.setInsertionPointToEnd(header);
    outer.push_back(header->getArgument(0));
    Parts result = forEachIndex(outer, Parts(header->getArguments().drop_front()), body);
    carried = {
        lowering.create<arith::AddIOp>(outer.back(), number(1), arith::IntegerOverflowFlags::nsw)};
    carried.append(result);
    mlir::Block *done = lowering.newBlock();
    lowering
        .create<LLVM::CondBrOp>(lowering.compare(CmpIPredicate::slt, carried.front(), length),
                                header, carried, done, mlir::ValueRange())
        .setLoopAnnotationAttr(keptPlain());
    lowering.builder.setInsertionPointToEnd(done);
    return result;
  }

  /// Vectors and remainder loops would cost more than they save. A constant length still unrolls.
  LLVM::LoopAnnotationAttr keptPlain() {
    mlir::MLIRContext *context = op.getContext();
    mlir::BoolAttr yes = lowering.builder.getBoolAttr(true);
    return LLVM::LoopAnnotationAttr::get(
        context, {}, LLVM::LoopVectorizeAttr::get(context, yes, {}, {}, {}, {}, {}, {}),
        LLVM::LoopInterleaveAttr::get(context, lowering.builder.getI32IntegerAttr(1)),
        LLVM::LoopUnrollAttr::get(context, {}, {}, yes, {}, {}, {}, {}), {}, {}, {}, {}, {}, {}, {},
        {}, {}, {}, {});
  }

  Value advance(Value address, Value index, Value stride) {
    return lowering.create<LLVM::GEPOp>(lowering.pointer, lowering.i8, address,
                                        Value(lowering.create<arith::MulIOp>(index, stride)));
  }

  Value addressIn(Value array, ArrayRef<Value> indices) {
    Parts own = lowering.partsOf(array);
    Value address = ArrayParts{own}.data();
    for (auto [axis, length] : llvm::enumerate(ArrayParts{own}.shape())) {
      size_t at = axis + shape.size() - ArrayParts{own}.rank();
      Value stride = strideAlong(lowering, array, axis);
      if (length != shape[at])
        stride = lowering.select(lowering.compare(CmpIPredicate::eq, length, number(1)), number(0),
                                 stride);
      address = advance(address, indices[at], stride);
    }
    return address;
  }

  Value addressInBuffer(ArrayRef<Value> indices) {
    Value index = number(0);
    for (auto [each, length] : llvm::zip(indices, shape))
      index = lowering.create<arith::AddIOp>(lowering.create<arith::MulIOp>(index, length), each);
    return advance(lowering.scratch(limits::shortArray * info().bytes() / sizeof(Word)), index,
                   number(info().bytes()));
  }

  Parts inputAt(unsigned index, Type element, ArrayRef<Value> indices) {
    Value input = op.getInputs()[index];
    return isa<py::ArrayType>(input.getType())
               ? loadElement(lowering, element, addressIn(input, indices))
               : lowering.partsOf(input);
  }

  void test(mlir::Operation *each) {
    if (!op.getMayWarn() || !py::raisesFlags(each))
      return;
    Value result = each->getResult(0);
    if (lowering.scalarOf(result).getType().isInteger())
      requireFinite(Parts(lowering.partsOf(each->getOperand(0))));
    else if (llvm::none_of(result.getUses(), passesOn))
      requireFinite(Parts(lowering.partsOf(result)));
  }

  Parts valueAt(ArrayRef<Value> indices) {
    if (!stage) {
      // A copy keeps the very bytes, even of a true that is not 1.
      bool isBool = type.getDtype() == DType::Bool;
      return inputAt(0, isBool ? py::ScalarType::get(op.getContext(), DType::UInt8) : type,
                     indices);
    }
    SmallVector<Parts> arguments;
    for (auto [index, parameter] : llvm::zip(op.getWiring().drop_front(), stage.getArgumentTypes()))
      arguments.push_back(inputAt(index, parameter, indices));
    return lowering.inlineStage(stage, arguments, [&](mlir::Operation *each) { test(each); });
  }

  void assign() {
    Value destination = op.getDestination();
    // All is computed before an older array is written, since it may be among the inputs.
    forEachIndex({}, {}, [&](ArrayRef<Value> indices, ArrayRef<Value>) {
      Parts value = valueAt(indices);
      storeElement(lowering, value,
                   op.getIsNew() ? addressIn(destination, indices) : addressInBuffer(indices));
      return Parts();
    });
    if (op.getIsNew())
      return;
    Type copied =
        type.getDtype() == DType::Bool ? py::ScalarType::get(op.getContext(), DType::UInt8) : type;
    forEachIndex({}, {}, [&](ArrayRef<Value> indices, ArrayRef<Value>) {
      Parts value = loadElement(lowering, copied, addressInBuffer(indices));
      // Volatile, or LLVM would call memcpy.
      Value address = addressIn(destination, indices);
      for (auto [index, part] : llvm::enumerate(value))
        lowering
            .create<LLVM::StoreOp>(
                part, lowering.offset(address, int64_t(index * info().bytes() / value.size())))
            .setVolatile_(true);
      return Parts();
    });
  }

  Value startOfReduction(Type part) {
    Reduction kind = op.getReduction();
    if (kind == Reduction::Sum || kind == Reduction::Product)
      return part.isInteger() ? lowering.constant(part, kind == Reduction::Sum ? 0 : 1)
                              : lowering.real(part, kind == Reduction::Sum ? 0 : 1);
    if (!part.isInteger())
      return lowering.real(part, kind == Reduction::Minimum ? INFINITY : -INFINITY);
    llvm::APInt highest = info().category == Category::Signed
                              ? llvm::APInt::getSignedMaxValue(info().bits)
                              : llvm::APInt::getAllOnes(info().bits);
    return lowering.constant(part, kind == Reduction::Minimum ? highest : ~highest);
  }

  Value combine(Value total, Value next) {
    Reduction kind = op.getReduction();
    bool isInteger = next.getType().isInteger();
    if (kind == Reduction::Sum || kind == Reduction::Product) {
      if (isInteger)
        return wrapping(lowering, kind == Reduction::Sum ? BinaryKind::Add : BinaryKind::Mul, total,
                        next);
      return kind == Reduction::Sum ? Value(lowering.create<arith::AddFOp>(total, next))
                                    : lowering.create<arith::MulFOp>(total, next);
    }
    auto [low, high] = kind == Reduction::Minimum ? std::pair(next, total) : std::pair(total, next);
    if (isInteger)
      return lowering.select(lowering.compare(info().category == Category::Signed
                                                  ? CmpIPredicate::slt
                                                  : CmpIPredicate::ult,
                                              low, high),
                             next, total);
    require(lowering.compare(CmpFPredicate::ORD, next, next));
    return lowering.select(lowering.compare(CmpFPredicate::OLT, low, high), next, total);
  }

  Value fold(llvm::function_ref<Parts(ArrayRef<Value> indices)> valueOf) {
    return forEachIndex({}, {startOfReduction(partTypes(type).front())},
                        [&](ArrayRef<Value> indices, ArrayRef<Value> carried) -> Parts {
                          return {combine(carried[0], valueOf(indices)[0])};
                        })
        .front();
  }

  Value sumFloats(Type part) {
    static_assert(limits::shortArray <= 128, "NumPy splits a longer sum in two");
    forEachIndex({}, {}, [&](ArrayRef<Value> indices, ArrayRef<Value>) {
      Parts value = valueAt(indices);
      storeElement(lowering, value, addressInBuffer(indices));
      return Parts();
    });
    return lowering.unlessRarely(
        lowering.compare(CmpIPredicate::slt, size, number(shortestPairwiseSum)),
        [&] {
          return fold([&](ArrayRef<Value> indices) {
            return loadElement(lowering, type, addressInBuffer(indices));
          });
        },
        [&] {
          return lowering.call(helperPrefix + (part.isF32() ? "sumShortf" : "sumShort"), part,
                               {lowering.scratch(0), size});
        });
  }

  Parts reduce() {
    Reduction kind = op.getReduction();
    Type part = partTypes(type).front();
    Value total = kind == Reduction::Sum && !part.isInteger()
                      ? sumFloats(part)
                      : fold([&](ArrayRef<Value> indices) { return valueAt(indices); });
    // Which of two zeros is the extreme depends on NumPy's vector code.
    if (!part.isInteger())
      require(kind == Reduction::Sum || kind == Reduction::Product
                  ? isFinite(lowering, total)
                  : lowering.compare(CmpFPredicate::ONE, total, lowering.real(part, 0)));
    return {total};
  }

  Lowering &lowering;
  py::StagesOp op;
  mlir::func::FuncOp stage;
  py::ScalarType type;
  mlir::Block *otherwise;
  Parts shape;
  Value size;
};

} // namespace

bool hasShortForm(Lowering &lowering, py::StagesOp op) {
  mlir::func::FuncOp stage = stageOf(lowering, op);
  if (!op.getIsRepeated() || op.getShape().size() > 2 || op.getAxis() ||
      (!stage && !op.getStages().empty()))
    return false;
  if (op.getReduction() != Reduction::None &&
      (op.getLayout() != Layout::C || (!stage && valueTypeOf(op).getDtype() == DType::Bool)))
    return false;
  return !stage || (stage.front().getOperations().size() <= tuning::inlinedStageOperations &&
                    llvm::none_of(stage.front(), hidesFlags));
}

Parts lowerShortForm(Lowering &lowering, py::StagesOp op, mlir::Block *otherwise) {
  return ShortLoop(lowering, op, otherwise).run();
}

} // namespace pvjit::lowering
