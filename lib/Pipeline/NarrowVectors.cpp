#include "NarrowVectors.h"

#include "llvm/ADT/PostOrderIterator.h"
#include "llvm/Analysis/ValueTracking.h"
#include "llvm/Analysis/VectorUtils.h"
#include "llvm/IR/CFG.h"
#include "llvm/IR/ConstantRange.h"
#include "llvm/IR/IRBuilder.h"
#include "llvm/IR/IntrinsicInst.h"

using namespace llvm;

namespace pvjit {
namespace {

bool isExtension(const Value *value) { return isa<SExtInst, ZExtInst>(value); }

unsigned bitsOf(const Value *value) { return value->getType()->getScalarSizeInBits(); }

Intrinsic::ID intrinsicOf(const Instruction &instruction) {
  auto *call = dyn_cast<IntrinsicInst>(&instruction);
  return call ? call->getIntrinsicID() : Intrinsic::not_intrinsic;
}

/// The operands that would be narrowed with it. None if it is not an operation that can be.
SmallVector<Value *, 2> inputsOf(Instruction &instruction) {
  if (isa<TruncInst>(instruction) || intrinsicOf(instruction) == Intrinsic::abs)
    return {instruction.getOperand(0)};
  if (isa<SelectInst>(instruction))
    return {instruction.getOperand(1), instruction.getOperand(2)};
  if (isa<BinaryOperator, ICmpInst, MinMaxIntrinsic>(instruction))
    return {instruction.getOperand(0), instruction.getOperand(1)};
  return {};
}

class Narrower {
public:
  explicit Narrower(const DataLayout &layout) : layout(layout) {}

  /// Replaces its uses with an extension of a narrower copy, if that has the same value.
  bool narrow(Instruction &instruction) {
    SmallVector<Value *, 2> inputs = inputsOf(instruction);
    // Truncating any other input would cost more than is gained.
    if (none_of(inputs, isExtension) || !inputs[0]->getType()->isVectorTy() ||
        !all_of(inputs, [](Value *input) { return isExtension(input) || getSplatValue(input); }))
      return false;
    auto given = map_to_vector<2>(inputs, [&](Value *input) { return rangeOf(input); });
    if (!isAlikeInAnyWidth(instruction, given))
      return false;
    ConstantRange result = resultOf(instruction, given);
    unsigned bits = 16;
    for (const ConstantRange &range : concat<const ConstantRange>(given, ArrayRef(result)))
      bits = std::max(bits, bit_ceil(range.getMinSignedBits()));
    if (bits >= bitsOf(isa<ICmpInst>(instruction) ? inputs[0] : &instruction))
      return false;

    IRBuilder<> builder(&instruction);
    for (Value *&input : inputs)
      input = builder.CreateTrunc(input, input->getType()->getWithNewBitWidth(bits));
    Value *copy = builder.CreateSExt(copyOf(builder, instruction, inputs), instruction.getType());
    ranges.insert({copy, result});
    instruction.replaceAllUsesWith(copy);
    return true;
  }

private:
  ConstantRange rangeOf(Value *value) const {
    if (auto known = ranges.find(value); known != ranges.end())
      return known->second;
    if (auto *cast = dyn_cast<CastInst>(value); cast && isExtension(cast))
      return rangeOf(cast->getOperand(0)).castOp(cast->getOpcode(), bitsOf(cast));
    return ConstantRange::getFull(ComputeMaxSignificantBits(value, layout))
        .sextOrTrunc(bitsOf(value))
        .intersectWith(ConstantRange::fromKnownBits(computeKnownBits(value, layout), true),
                       ConstantRange::Signed);
  }

  /// Given that the inputs and the result fit.
  static bool isAlikeInAnyWidth(const Instruction &instruction, ArrayRef<ConstantRange> inputs) {
    if (instruction.isShift() && inputs[1].getUnsignedMax().uge(16))
      return false;
    return !(instruction.isIntDivRem() || instruction.getOpcode() == Instruction::LShr) ||
           (inputs[0].isAllNonNegative() && inputs[1].isAllNonNegative());
  }

  static ConstantRange resultOf(const Instruction &instruction, ArrayRef<ConstantRange> inputs) {
    if (auto *binary = dyn_cast<BinaryOperator>(&instruction))
      return inputs[0].binaryOp(binary->getOpcode(), inputs[1]);
    if (isa<ICmpInst>(instruction))
      return ConstantRange::getFull(1);
    if (isa<TruncInst>(instruction))
      return inputs[0].truncate(bitsOf(&instruction));
    if (isa<SelectInst>(instruction))
      return inputs[0].unionWith(inputs[1], ConstantRange::Signed);
    return isa<MinMaxIntrinsic>(instruction)
               ? ConstantRange::intrinsic(intrinsicOf(instruction), inputs)
               : inputs[0].abs();
  }

  static Value *copyOf(IRBuilder<> &builder, Instruction &instruction, ArrayRef<Value *> inputs) {
    if (auto *binary = dyn_cast<BinaryOperator>(&instruction))
      return builder.CreateBinOp(binary->getOpcode(), inputs[0], inputs[1]);
    if (auto *comparison = dyn_cast<ICmpInst>(&instruction))
      return builder.CreateICmp(comparison->getPredicate(), inputs[0], inputs[1]);
    if (isa<TruncInst>(instruction))
      return inputs[0];
    if (isa<SelectInst>(instruction))
      return builder.CreateSelect(instruction.getOperand(0), inputs[0], inputs[1]);
    return builder.CreateBinaryIntrinsic(intrinsicOf(instruction), inputs[0],
                                         inputs.size() == 2 ? inputs[1] : builder.getFalse());
  }

  const DataLayout &layout;
  /// Of the copies. Known bits would lose a bit with each addition.
  DenseMap<Value *, ConstantRange> ranges;
};

} // namespace

PreservedAnalyses NarrowVectors::run(Function &function, FunctionAnalysisManager &) {
  Narrower narrower(function.getDataLayout());
  bool hasChanged = false;
  for (BasicBlock *block : ReversePostOrderTraversal(&function))
    for (Instruction &instruction : *block)
      hasChanged |= instruction.getType()->isVectorTy() && narrower.narrow(instruction);
  return hasChanged ? PreservedAnalyses::allInSet<CFGAnalyses>() : PreservedAnalyses::all();
}

} // namespace pvjit
