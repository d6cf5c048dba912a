#include "VectorOps.h"

#include "pvjit/ABI/Native.h"
#include "pvjit/Analysis/Loop.h"
#include "pvjit/Conversion/Conversion.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/ControlFlow/IR/ControlFlowOps.h"
#include "mlir/Dialect/LLVMIR/FunctionCallUtils.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/Utils/StaticValueUtils.h"

using namespace mlir;

namespace pvjit::lanes {
namespace {

unsigned sizeOf(Type type) {
  return type.isIntOrFloat() ? type.getIntOrFloatBitWidth() / 8 : sizeof(void *);
}

bool isAdjacent(Lanes address, Type element) {
  return address.step && getConstantIntValue(address.step) == sizeOf(element);
}

} // namespace

VectorOps::VectorOps(LLVM::LLVMFuncOp function, unsigned width, bool hasMaskRegisters)
    : builder(function.getLoc(), function.getContext()), width(width), function(function),
      hasMaskRegisters(hasMaskRegisters) {}

Value VectorOps::constant(Type type, int64_t value) {
  return create<arith::ConstantOp>(builder.getIntegerAttr(type, value));
}

Value VectorOps::toVector(Lanes lanes) {
  Type type = lanes.value.getType();
  if (isa<VectorType>(type))
    return lanes.value;
  if (!lanes.step) {
    Value none = create<LLVM::PoisonOp>(vectorOf(type));
    Value one = create<LLVM::InsertElementOp>(none, lanes.value, constant(builder.getI32Type(), 0));
    return create<LLVM::ShuffleVectorOp>(one, none, SmallVector<int32_t>(width, 0));
  }
  Value numbers = create<arith::ConstantOp>(
      builder.getI64VectorAttr(llvm::to_vector(llvm::seq<int64_t>(width))));
  Value offsets = create<arith::MulIOp>(numbers, toVector({lanes.step}));
  if (type.isInteger())
    return create<arith::AddIOp>(toVector({lanes.value}), offsets);
  return create<LLVM::GEPOp>(vectorOf(type), builder.getI8Type(), lanes.value, offsets);
}

Value VectorOps::where(Value condition, bool wanted) {
  if (!wanted)
    condition = create<arith::XOrIOp>(condition, toVector({constant(builder.getI1Type(), -1)}));
  return create<arith::SelectOp>(mask, condition, create<LLVM::ZeroOp>(mask.getType()));
}

Value VectorOps::any(Value vector) {
  Type bits = builder.getIntegerType(width);
  return create<arith::CmpIOp>(arith::CmpIPredicate::ne, create<LLVM::BitcastOp>(bits, vector),
                               constant(bits, 0));
}

Value VectorOps::countOf(Value vector) {
  Value bits = create<LLVM::BitcastOp>(builder.getIntegerType(width), vector);
  return create<LLVM::CtPopOp>(create<arith::ExtUIOp>(builder.getI64Type(), bits));
}

void VectorOps::callHelper(StringRef name, ArrayRef<Value> inputs) {
  auto helper = LLVM::lookupOrCreateFn(
      builder, function->getParentOfType<ModuleOp>(), (helperPrefix + name).str(),
      llvm::to_vector(ValueRange(inputs).getTypes()), builder.getType<LLVM::LLVMVoidType>());
  create<LLVM::CallOp>(*helper, inputs);
}

Value VectorOps::isFull() {
  Type bits = builder.getIntegerType(width);
  return create<arith::CmpIOp>(arith::CmpIPredicate::eq, create<LLVM::BitcastOp>(bits, mask),
                               constant(bits, -1));
}

Value VectorOps::ifElse(Value condition, function_ref<Value()> then,
                        function_ref<Value()> otherwise) {
  Block *sides[] = {newBlock(), newBlock()}, *after = newBlock();
  create<cf::CondBranchOp>(condition, sides[0], sides[1]);
  Value result;
  for (Block *side : sides) {
    builder.setInsertionPointToEnd(side);
    result = side == sides[0] ? then() : otherwise();
    create<cf::BranchOp>(after, result ? ValueRange(result) : ValueRange());
  }
  builder.setInsertionPointToEnd(after);
  return result ? after->addArgument(result.getType(), builder.getLoc()) : nullptr;
}

Value VectorOps::allocate(Type type) {
  OpBuilder::InsertionGuard restore(builder);
  builder.setInsertionPointToStart(&function.front());
  return create<LLVM::AllocaOp>(builder.getType<LLVM::LLVMPointerType>(), type,
                                constant(builder.getI64Type(), 1), 0);
}

void VectorOps::abandonIf(Value condition) {
  if (!abandoned) {
    OpBuilder::InsertionGuard restore(builder);
    builder.setInsertionPointToEnd(abandoned = newBlock());
    create<LLVM::ReturnOp>(create<LLVM::ZeroOp>(function.getResultTypes().front()));
  }
  Block *next = newBlock();
  create<cf::CondBranchOp>(condition, abandoned, next, ValueRange(), ArrayRef<int32_t>{1, 1 << 20});
  builder.setInsertionPointToEnd(next);
}

/// The first lane may be inactive and out of range, so none of this promises not to wrap.
Lanes VectorOps::affine(Operation *op, ArrayRef<Lanes> inputs) {
  auto stepOf = [&](Lanes input) {
    return input.step ? input.step : constant(builder.getI64Type(), 0);
  };
  Lanes a = inputs.front(), b = inputs.back();
  if (isa<arith::MulIOp>(op))
    return {create<arith::MulIOp>(a.value, b.value),
            a.step ? builder.createOrFold<arith::MulIOp>(a.step, b.value)
                   : builder.createOrFold<arith::MulIOp>(b.step, a.value)};
  if (isa<arith::SubIOp>(op))
    return {create<arith::SubIOp>(a.value, b.value),
            builder.createOrFold<arith::SubIOp>(stepOf(a), stepOf(b))};
  if (auto address = dyn_cast<LLVM::GEPOp>(op); address && inputs.size() == 1)
    b = {constant(builder.getI64Type(), address.getRawConstantIndices().front())};
  Value step = builder.createOrFold<arith::AddIOp>(stepOf(a), stepOf(b));
  if (isa<arith::AddIOp>(op))
    return {create<arith::AddIOp>(a.value, b.value), step};
  return {create<LLVM::GEPOp>(a.value.getType(), builder.getI8Type(), a.value, b.value), step};
}

Value VectorOps::loadEach(LLVM::LoadOp op, function_ref<Value(unsigned)> addressOf) {
  Value result = create<LLVM::PoisonOp>(vectorOf(op.getType()));
  for (unsigned lane = 0; lane < width; ++lane) {
    auto element = create<LLVM::LoadOp>(op.getType(), addressOf(lane));
    result = create<LLVM::InsertElementOp>(result, element, constant(builder.getI32Type(), lane));
  }
  return result;
}

Value VectorOps::load(LLVM::LoadOp op, Lanes address) {
  Type type = vectorOf(op.getType()), i64 = builder.getI64Type(), pointer = op.getAddr().getType();
  unsigned size = sizeOf(op.getType());
  if (op->hasAttr(privateAttribute) && isAdjacent(address, op.getType()))
    return create<LLVM::LoadOp>(type, address.value, size);
  Value zero = create<LLVM::ZeroOp>(type);
  if (isAdjacent(address, op.getType())) {
    auto masked = [&]() -> Value {
      return create<LLVM::MaskedLoadOp>(type, address.value, mask, zero, size);
    };
    if (hasMaskRegisters || size >= sizeof(int32_t))
      return masked();
    return ifElse(
        isFull(), [&]() -> Value { return create<LLVM::LoadOp>(type, address.value, size); },
        masked);
  }
  // The lanes may have one channel of neighbouring pixels.
  if (auto spacing = op->getAttrOfType<IntegerAttr>(expectedLengthAttribute);
      spacing && address.step && mask == entryMask && size < sizeof(int64_t)) {
    Value isClose = create<arith::CmpIOp>(arith::CmpIPredicate::eq, address.step,
                                          constant(i64, spacing.getInt() * size));
    return ifElse(
        hasMaskRegisters ? isClose : create<arith::AndIOp>(isClose, isFull()),
        [&] { return loadSpaced(op, address.value, spacing.getInt()); },
        [&] { return gather(op, address); });
  }
  // Separate loads are quicker than a gather. Lanes that are not in use repeat the last that is.
  if (address.step && mask == entryMask) {
    Value last = create<arith::SubIOp>(count, constant(i64, 1));
    return loadEach(op, [&](unsigned lane) -> Value {
      Value bytes =
          create<arith::MulIOp>(create<arith::MinUIOp>(constant(i64, lane), last), address.step);
      return create<LLVM::GEPOp>(pointer, builder.getI8Type(), address.value, bytes);
    });
  }
  return gather(op, address);
}

/// Loads all that lies from the first lane's element to the last's, and picks theirs out.
Value VectorOps::loadSpaced(LLVM::LoadOp op, Value first, int64_t spacing) {
  unsigned size = sizeOf(op.getType());
  int64_t span = ((width - 1) * spacing) + 1;
  Value all;
  if (hasMaskRegisters) {
    auto places = llvm::to_vector(llvm::seq<int32_t>(int32_t(llvm::PowerOf2Ceil(span))));
    for (int32_t &place : places)
      place = place % spacing == 0 && place < span ? int32_t(place / spacing) : int32_t(width);
    Value wanted =
        create<LLVM::ShuffleVectorOp>(mask, create<LLVM::ZeroOp>(mask.getType()), places);
    auto type = VectorType::get(int64_t(places.size()), op.getType());
    all = create<LLVM::MaskedLoadOp>(type, first, wanted, create<LLVM::ZeroOp>(type), size);
  } else {
    all = create<LLVM::LoadOp>(VectorType::get(span, op.getType()), first, size);
  }
  return create<LLVM::ShuffleVectorOp>(all, all,
                                       llvm::map_to_vector(llvm::seq(width), [&](unsigned lane) {
                                         return int32_t(lane * spacing);
                                       }));
}

Value VectorOps::gather(LLVM::LoadOp op, Lanes address) {
  Type type = vectorOf(op.getType()), i64 = builder.getI64Type();
  if (unsigned size = sizeOf(op.getType()); size >= sizeof(int32_t))
    return create<LLVM::masked_gather>(type, toVector(address), mask,
                                       Value(create<LLVM::ZeroOp>(type)), size);
  // No machine gathers narrow elements, and LLVM would branch on each lane.
  Value harmless = allocate(i64);
  Value addresses = create<LLVM::SelectOp>(mask, toVector(address), toVector({harmless}));
  return loadEach(op, [&](unsigned lane) -> Value {
    return create<LLVM::ExtractElementOp>(addresses, constant(i64, lane));
  });
}

void VectorOps::store(LLVM::StoreOp op, Value value, Lanes address) {
  Type element = op.getValue().getType();
  unsigned size = sizeOf(element);
  if (op->hasAttr(privateAttribute) && isAdjacent(address, element)) {
    // Whole loads and stores are what LLVM can keep in registers.
    if (mask != entryMask)
      value = create<LLVM::SelectOp>(mask, value,
                                     create<LLVM::LoadOp>(value.getType(), address.value, size));
    create<LLVM::StoreOp>(value, address.value, size);
  } else if (isAdjacent(address, element)) {
    auto masked = [&] {
      create<LLVM::MaskedStoreOp>(value, address.value, mask, size);
      return Value();
    };
    auto whole = [&] {
      create<LLVM::StoreOp>(value, address.value, size);
      return Value();
    };
    if (hasMaskRegisters)
      masked();
    else
      ifElse(isFull(), whole, [&] { return ifElse(any(mask), masked, [] { return Value(); }); });
  } else {
    create<LLVM::masked_scatter>(value, toVector(address), mask, size);
  }
}

/// LLVM turns a division by a constant into a product, for up to 32 bits. And only AVX-512 converts
/// wider integers to doubles. So operands that turn out to fit 32 bits have a path of their own.
Value VectorOps::divide(Operation *op, Value lhs, Lanes divisor) {
  Value rhs = toVector(divisor);
  bool isUniform = !divisor.step && !isa<VectorType>(divisor.value.getType());
  int64_t known = isUniform ? getConstantIntValue(divisor.value).value_or(0) : 0;
  bool isConstant = known > 0 && known <= INT32_MAX;
  auto divideNarrow = [&](Value left, Value right) {
    return isConstant ? builder
                            .create(builder.getLoc(), op->getName().getIdentifier(), {left, right},
                                    left.getType())
                            ->getResult(0)
                      : divideAsReals(op, left, right, isUniform);
  };
  Type type = op->getResult(0).getType(), narrow = vectorOf(builder.getI32Type());
  if (type.getIntOrFloatBitWidth() <= 32)
    return divideNarrow(lhs, rhs);
  if (hasMaskRegisters && !isConstant)
    return divideAsReals(op, lhs, rhs, isUniform);
  Value isWide = create<arith::CmpIOp>(arith::CmpIPredicate::ugt,
                                       isConstant ? lhs : create<arith::OrIOp>(lhs, rhs),
                                       toVector({constant(type, INT32_MAX)}));
  return ifElse(
      any(where(isWide, true)), [&] { return divideAsReals(op, lhs, rhs, isUniform); },
      [&]() -> Value {
        return create<arith::ExtUIOp>(lhs.getType(),
                                      divideNarrow(create<arith::TruncIOp>(narrow, lhs),
                                                   create<arith::TruncIOp>(narrow, rhs)));
      });
}

/// Vectors have no integer division. Below 2**50 a quotient of doubles cannot round up to the next
/// whole number. With a half added it is 0.5 / divisor from any, so a reciprocal's error is
/// harmless.
Value VectorOps::divideAsReals(Operation *op, Value lhs, Value rhs, bool isUniform) {
  bool isSigned = isa<arith::DivSIOp, arith::RemSIOp>(op);
  Type reals = vectorOf(builder.getF64Type());
  auto each = [&](double value) {
    return toVector({create<arith::ConstantOp>(builder.getF64FloatAttr(value))});
  };
  auto toReal = [&](Value integer) {
    Value real = isSigned ? Value(create<arith::SIToFPOp>(reals, integer))
                          : create<arith::UIToFPOp>(reals, integer);
    if (cast<VectorType>(lhs.getType()).getElementTypeBitWidth() > 32) {
      abandonIf(any(where(create<arith::CmpFOp>(arith::CmpFPredicate::OLT,
                                                create<math::AbsFOp>(real), each(0x1p50)),
                          false)));
    }
    return real;
  };
  Value dividend = toReal(lhs);
  Value real = toReal(rhs);
  real =
      isUniform
          ? Value(create<arith::MulFOp>(
                create<arith::AddFOp>(
                    dividend, isSigned ? create<math::CopySignOp>(each(0.5), dividend) : each(0.5)),
                create<arith::DivFOp>(each(1), real)))
          : create<arith::DivFOp>(dividend, real);
  Value quotient = isSigned ? Value(create<arith::FPToSIOp>(lhs.getType(), real))
                            : create<arith::FPToUIOp>(lhs.getType(), real);
  if (isa<arith::DivSIOp, arith::DivUIOp>(op))
    return quotient;
  return create<arith::SubIOp>(lhs, create<arith::MulIOp>(quotient, rhs));
}

/// A function that calls a scalar one for each lane of a mask. Being pure, its calls can be merged.
LLVM::LLVMFuncOp VectorOps::callerOf(LLVM::LLVMFuncOp callee) {
  std::string name = (callee.getName() + ".lanes" + Twine(width)).str();
  if (auto made = function->getParentOfType<ModuleOp>().lookupSymbol<LLVM::LLVMFuncOp>(name))
    return made;
  Type bits = builder.getIntegerType(width), result = callee.getResultTypes().front();
  SmallVector<Type> parameters = {bits};
  for (Type type : callee.getArgumentTypes())
    parameters.push_back(vectorOf(type));
  OpBuilder beside(callee);
  auto caller = LLVM::LLVMFuncOp::create(beside, callee.getLoc(), name,
                                         LLVM::LLVMFunctionType::get(vectorOf(result), parameters),
                                         LLVM::Linkage::Internal);
  caller.setNoInline(true);
  caller.setNoUnwind(true);
  caller.setWillReturn(true);
  caller.setMemoryEffectsAttr(callee.getMemoryEffectsAttr());

  VectorOps in(caller, width, hasMaskRegisters);
  in.builder.setInsertionPointToEnd(caller.addEntryBlock(beside));
  auto spill = [&](Value vector) {
    Value memory = in.allocate(vector.getType());
    in.create<LLVM::StoreOp>(vector, memory);
    return memory;
  };
  auto arrays = llvm::map_to_vector(caller.getArguments().drop_front(), spill);
  Value results = in.allocate(vectorOf(result));
  if (guardedMath && hasVectorCode(callee.getName())) {
    Type i64 = builder.getI64Type();
    in.callHelper((callee.getName().drop_front(libmPrefix.size()) + "OfLanes").str(),
                  {arrays.front(), results, in.create<arith::ExtUIOp>(i64, caller.getArgument(0)),
                   in.constant(i64, width)});
    in.create<LLVM::ReturnOp>(in.create<LLVM::LoadOp>(vectorOf(result), results));
    return caller;
  }
  Block *next = in.newBlock(), *call = in.newBlock(), *done = in.newBlock();
  Value left = next->addArgument(bits, callee.getLoc());
  in.create<cf::BranchOp>(next, caller.getArgument(0));
  in.builder.setInsertionPointToEnd(next);
  in.create<cf::CondBranchOp>(
      in.create<arith::CmpIOp>(arith::CmpIPredicate::ne, left, in.constant(bits, 0)), call, done);

  in.builder.setInsertionPointToEnd(call);
  Value lane = in.create<arith::ExtUIOp>(builder.getI64Type(),
                                         in.create<LLVM::CountTrailingZerosOp>(left, true));
  auto at = [&](Value memory, Type type) {
    return in.create<LLVM::GEPOp>(memory.getType(), type, memory, lane);
  };
  SmallVector<Value> inputs;
  for (auto [memory, type] : llvm::zip(arrays, callee.getArgumentTypes()))
    inputs.push_back(in.create<LLVM::LoadOp>(type, at(memory, type)));
  in.create<LLVM::StoreOp>(in.create<LLVM::CallOp>(callee, inputs).getResult(),
                           at(results, result));
  in.create<cf::BranchOp>(next, Value(in.create<arith::AndIOp>(
                                    left, in.create<arith::SubIOp>(left, in.constant(bits, 1)))));
  in.builder.setInsertionPointToEnd(done);
  in.create<LLVM::ReturnOp>(in.create<LLVM::LoadOp>(vectorOf(result), results));
  return caller;
}

/// NumPy's loops are vector code themselves, so they get all the lanes at once.
Value VectorOps::applyUfunc(LLVM::CallOp call, Value loop, Value input) {
  Type element = call.getResult().getType();
  // With room after each, since a loop may round differently if its output touches its input.
  Type padded = LLVM::LLVMArrayType::get(input.getType(), 2);
  Value from = allocate(padded), to = allocate(padded);
  Value harmless = toVector({create<arith::ConstantOp>(builder.getFloatAttr(element, 0.5))});
  create<LLVM::StoreOp>(create<LLVM::SelectOp>(mask, input, harmless), from);
  callHelper("ufuncOnBlock", {loop, from, to, constant(loop.getType(), width),
                              constant(loop.getType(), sizeOf(element))});
  return create<LLVM::LoadOp>(input.getType(), to);
}

Value VectorOps::varying(Operation *op, ArrayRef<Lanes> inputs) {
  if (auto read = dyn_cast<LLVM::LoadOp>(op))
    return load(read, inputs[0]);
  if (auto write = dyn_cast<LLVM::StoreOp>(op)) {
    store(write, toVector(inputs[0]), inputs[1]);
    return nullptr;
  }
  auto vectors = llvm::map_to_vector(inputs, [&](Lanes input) { return toVector(input); });
  if (isa<arith::DivSIOp, arith::DivUIOp, arith::RemSIOp, arith::RemUIOp>(op))
    return divide(op, vectors[0], inputs[1]);
  if (auto call = dyn_cast<LLVM::CallOp>(op)) {
    if (call.getCallee()->starts_with((helperPrefix + "ufunc").str()))
      return applyUfunc(call, inputs[0].value, vectors[1]);
    vectors.insert(vectors.begin(), create<LLVM::BitcastOp>(builder.getIntegerType(width), mask));
    auto callee = SymbolTable::lookupNearestSymbolFrom<LLVM::LLVMFuncOp>(op, call.getCalleeAttr());
    return create<LLVM::CallOp>(callerOf(callee), vectors).getResult();
  }
  // A gather is quickest from one base.
  if (isa<LLVM::GEPOp>(op) && !inputs[0].step)
    vectors[0] = inputs[0].value;
  Operation *copy = builder.clone(*op);
  copy->setOperands(vectors);
  copy->getResult(0).setType(vectorOf(op->getResult(0).getType()));
  return copy->getResult(0);
}

} // namespace pvjit::lanes
