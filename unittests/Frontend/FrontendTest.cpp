// Bytecode in, `py` ops out, with a FakeHost in place of CPython.
#include "FakeHost.h"

#include "pvjit/Dialect/Ops.h"
#include "pvjit/Frontend/Frontend.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/IR/Verifier.h"

#include <gtest/gtest.h>

namespace pvjit {
namespace {

using bytecode::Instruction;
using bytecode::Op;

Instruction load(int local) { return {Op::LoadLocal, local}; }
Instruction store(int local) { return {Op::StoreLocal, local}; }
Instruction binary(BinaryKind kind) { return {Op::Binary, int(kind)}; }
Instruction naming(Op op, ObjectId object) { return {op, int(object)}; }
Instruction callee(ObjectId name) { return {Op::LoadGlobal, int(name), bytecode::NullSlot::Below}; }
Instruction jump(Op op, int target) { return {.op = op, .target = target}; }

const ValueType anInt = ValueType::integer(), aFloat = ValueType::of(ValueType::Float),
                anObject = ValueType::of(ValueType::Object);

class Frontend : public testing::Test {
protected:
  void build(std::vector<ValueType> arguments, std::vector<Instruction> instructions,
             unsigned localCount = 0) {
    host.setRoot({unsigned(arguments.size()), localCount, std::move(instructions)});
    auto built = translate(context, host, policy, {.slots = std::move(arguments)}, findings);
    if (!built)
      throw std::runtime_error(llvm::toString(built.takeError()));
    module = std::move(*built);
    EXPECT_TRUE(mlir::succeeded(mlir::verify(*module)));
  }

  void TearDown() override {
    if (HasFailure() && module)
      module->dump();
  }

  template <typename Wanted>
  std::vector<Wanted> all() {
    std::vector<Wanted> found;
    module->walk([&](Wanted op) { found.push_back(op); });
    return found;
  }

  long primitives(Primitive which) {
    return llvm::count_if(all<py::PrimitiveOp>(),
                          [&](py::PrimitiveOp op) { return Primitive(op.getNumber()) == which; });
  }

  /// The frames that CPython resumes if the one arithmetic op cannot go on.
  std::vector<FrameLayout> framesOfOperator() {
    EXPECT_EQ(all<py::BinaryOp>().size(), 1U);
    mlir::Value state = all<py::BinaryOp>().at(0).getState();
    return state ? state.getDefiningOp<py::StateOp>().getFrameLayouts()
                 : std::vector<FrameLayout>();
  }

  /// A profile in which every site has met instances of this class alone.
  void seeOnly(ObjectId type) {
    std::vector<Sighting> seen = {{.kind = Sighting::Instance, .object = type}};
    host.setProfile({.inputs = {seen, seen}, .pairs = Profile::pairBit(0, 0), .count = 1000});
    policy.isHot = true;
  }

  FakeHost host;
  Policy policy;
  Findings findings;
  mlir::MLIRContext context{mlir::MLIRContext::Threading::DISABLED};
  mlir::OwningOpRef<mlir::ModuleOp> module;
};

TEST_F(Frontend, FloatsAreAddedWithoutObjects) {
  build({aFloat, aFloat}, {load(0), load(1), binary(BinaryKind::Add), {Op::Return}});
  EXPECT_TRUE(framesOfOperator().empty());
  EXPECT_TRUE(mlir::isa<py::FloatType>(all<py::BinaryOp>().at(0).getType()));
  EXPECT_TRUE(all<py::PrimitiveOp>().empty());
}

TEST_F(Frontend, ADivisionExitsToItsOwnInstruction) {
  build({aFloat, aFloat}, {load(0), load(1), binary(BinaryKind::Div), {Op::Return}});
  ASSERT_EQ(framesOfOperator().size(), 1U);
  EXPECT_EQ(framesOfOperator()[0].instruction, 2U);
}

TEST_F(Frontend, ASumOfIntsMayOverflow) {
  build({anInt, anInt}, {load(0), load(1), binary(BinaryKind::Add), {Op::Return}});
  EXPECT_EQ(framesOfOperator().size(), 1U);
}

TEST_F(Frontend, ASumThatHasOverflowedGetsAWiderInt) {
  host.setFeedback(2, {Feedback::Wide});
  build({anInt, anInt}, {load(0), load(1), binary(BinaryKind::Add), {Op::Return}});
  EXPECT_TRUE(framesOfOperator().empty());
}

TEST_F(Frontend, AnInstructionThatKeepsExitingIsLeftToTheRuntime) {
  host.setFeedback(2, {Feedback::Generic});
  build({anInt, anInt}, {load(0), load(1), binary(BinaryKind::Add), {Op::Return}});
  EXPECT_TRUE(all<py::BinaryOp>().empty());
  EXPECT_EQ(primitives(Primitive::Binary), 1);
}

TEST_F(Frontend, AnAttributeIsProbedWhileThereIsNoProfile) {
  build({anObject}, {load(0), naming(Op::GetAttr, host.addText("x")), {Op::Return}});
  EXPECT_EQ(primitives(Primitive::GetAttr), 1);
  EXPECT_FALSE(all<py::ObserveOp>().empty());
  EXPECT_TRUE(findings.observes);
}

TEST_F(Frontend, AProfileTurnsAnAttributeIntoAClassGuardAndALoad) {
  seeOnly(host.addClass({"x"}));
  build({anObject}, {load(0), naming(Op::GetAttr, host.addText("x")), {Op::Return}});
  EXPECT_EQ(primitives(Primitive::GetAttr), 0);
  EXPECT_EQ(primitives(Primitive::HasClass), 1);
  EXPECT_EQ(primitives(Primitive::Attribute), 1);
  EXPECT_FALSE(all<py::ExpectOp>().empty());
}

TEST_F(Frontend, ABuiltinThatHasARowIsNotCalled) {
  ObjectId name = host.addGlobal("sqrt", host.addBuiltin("math.sqrt"));
  build({aFloat}, {callee(name), load(0), {Op::Call, 1}, {Op::Return}});
  ASSERT_EQ(all<py::UnaryOp>().size(), 1U);
  EXPECT_EQ(all<py::UnaryOp>()[0].getKind(), UnaryKind::Sqrt);
  EXPECT_TRUE(all<py::PrimitiveOp>().empty());
}

TEST_F(Frontend, AGlobalThatIsNotFixedIsLookedUpAndCalled) {
  build({aFloat}, {callee(host.addText("sqrt")), load(0), {Op::Call, 1}, {Op::Return}});
  EXPECT_EQ(primitives(Primitive::GetGlobal), 1);
  EXPECT_EQ(primitives(Primitive::CallTaking), 1);
}

TEST_F(Frontend, AnExitFromAnInlinedCalleeHasBothFrames) {
  ObjectId reciprocal = host.addFunction({.parameterCount = 1,
                                          .instructions = {naming(Op::LoadConst, host.addFloat(1)),
                                                           load(0),
                                                           binary(BinaryKind::Div),
                                                           {Op::Return}}});
  ObjectId name = host.addGlobal("reciprocal", reciprocal);
  build({aFloat}, {callee(name), load(0), {Op::Call, 1}, {Op::Return}});
  ASSERT_EQ(framesOfOperator().size(), 2U);
  EXPECT_EQ(framesOfOperator().back().function, reciprocal);
}

TEST_F(Frontend, AVariableThatStartsAsAnIntAndBecomesAFloatIsBothAtTheLoopHeader) {
  // total = 0
  // while total < limit: total = total + 0.5
  // return total
  build({aFloat},
        {naming(Op::LoadConst, host.addInt(0)),
         store(1),
         load(1),
         load(0),
         {Op::Compare, int(Comparison::Lt)},
         jump(Op::JumpIfFalse, 11),
         load(1),
         naming(Op::LoadConst, host.addFloat(0.5)),
         binary(BinaryKind::Add),
         store(1),
         jump(Op::Jump, 2),
         load(1),
         {Op::Return}},
        /*localCount=*/2);
  EXPECT_EQ(all<py::PollOp>().size(), 1U);
  bool hasUnion = false;
  module->walk([&](mlir::Block *block) {
    hasUnion |= llvm::any_of(block->getArgumentTypes(), llvm::IsaPred<py::UnionType>);
  });
  EXPECT_TRUE(hasUnion);
  EXPECT_TRUE(all<py::PrimitiveOp>().empty());
}

TEST_F(Frontend, AnUnsupportedInstructionIsAnExit) {
  build({anInt}, {{.op = Op::Unsupported, .construct = "a wonder"}, load(0), {Op::Return}});
  ASSERT_EQ(all<py::ExitOp>().size(), 1U);
  EXPECT_EQ(all<py::ExitOp>()[0].getReason(), ExitReason::Unsupported);
  EXPECT_TRUE(all<py::ReturnOp>().empty());
}

} // namespace
} // namespace pvjit
