// The byte strings are `co_code` and `co_exceptiontable` from CPython 3.11.7, 3.12.1, 3.13.0,
// 3.14.8 and 3.15.0.
#include "Bytecode/Listing.h"

#include "pvjit/ABI/Enums.h"

#include "llvm/ADT/STLExtras.h"
#include "llvm/ADT/StringExtras.h"

#include <gtest/gtest.h>

namespace pvjit::bytecode {
namespace {

// def add(a, b): return a + b
constexpr PerVersion<const char *> add = {
    "97007c007c017a0000005300", "97007c007c017a0000005300", "950058012d0000002400",
    "800057012c00000000000000000000002300", "8000000056012a00000000000000000000002100"};

// def total(n):
//     s = 0
//     for i in range(n): s += i
//     return s
constexpr PerVersion<const char *> total = {
    "970064017d017401000000000000000000007c00a6010000ab01000000000000000044005d077d027c017c027a0d"
    "00007d018c087c015300",
    "970064017d01740100000000000000007c00ab0100000000000044005d0700007d027c017c027a0d00007d018c09"
    "04007c015300",
    "950053016e015b010000000000000000550035010000000000001300480700006e0258122d0d00006e014d090000"
    "0b00200055012400",
    "80005e0070015c010000000000000000560034010000000000001000460b0000712156022c0d000000000000000000"
    "0070014b0d000009001e0056012300",
    "800000005d006f015b0100000000000000005500320100000000000046000000440b0000702155022a0d0000000000"
    "00000000006f014a0d000009001c0055012100"};

// def negate(a):
//     try: return -a
//     except: return a
constexpr PerVersion<const char *> negate = {
    "97007c000b005300230001007c00630259005300780359007701",
    "97007c000b005300230001007c00630259005300780359007701",
    "950055002a00240021002000550073021f0024003d031f006601",
    "800056002900230020001f00540075021d0023003b031d006901",
    "800000005500270021001e001d00530074021b00210039031b006801"};
constexpr PerVersion<const char *> negateHandlers = {"8102040084040a03", "8102040084040a03",
                                                     "8102040084040a03", "8102040084040a03",
                                                     "8202050085040b03"};

RawCode rawCode(int version, llvm::StringRef hex, llvm::StringRef handlers = "") {
  return {.version = version,
          .bytes = llvm::fromHex(hex),
          .exceptionTable = llvm::fromHex(handlers),
          .positions = std::vector<Position>(hex.size() / 4, {1, 1, 0, 1}),
          .firstLine = 1,
          .localCount = 3};
}

template <typename T>
T valueOf(llvm::Expected<T> result) {
  if (!result)
    throw std::runtime_error(llvm::toString(result.takeError()));
  return std::move(*result);
}

std::string errorOf(RawCode raw) { return llvm::toString(decode(std::move(raw)).takeError()); }

size_t indexOf(const Code &code, Op op) {
  return llvm::find_if(code.instructions, [&](const Instruction &i) { return i.op == op; }) -
         code.instructions.begin();
}

std::vector<unsigned> liveAt(const Code &code, size_t instruction) {
  std::vector<unsigned> locals;
  for (unsigned local : code.liveLocals.at(instruction).set_bits())
    locals.push_back(local);
  return locals;
}

class Bytecode : public testing::TestWithParam<int> {
protected:
  template <typename T>
  static T pick(const PerVersion<T> &choices) {
    return choices[GetParam() - oldestVersion];
  }
  static RawCode raw(const PerVersion<const char *> &function, const char *handlers = "") {
    return rawCode(GetParam(), pick(function), handlers);
  }
};

INSTANTIATE_TEST_SUITE_P(Python3, Bytecode, testing::Range(oldestVersion, newestVersion + 1),
                         testing::PrintToStringParamName());

TEST_P(Bytecode, DecodesToTheSameInstructions) {
  Code code = valueOf(decode(raw(add)));
  std::vector<std::pair<Op, int>> actual;
  for (const Instruction &instruction : llvm::drop_begin(code.instructions, code.firstResumable))
    actual.emplace_back(instruction.op, instruction.argument);
  std::vector<std::pair<Op, int>> expected = {
      {Op::LoadLocal, 0}, {Op::LoadLocal, 1}, {Op::Binary, int(BinaryKind::Add)}, {Op::Return, 0}};
  EXPECT_EQ(actual, expected);
  EXPECT_FALSE(code.hasLoop());
  EXPECT_TRUE(unsupportedFeatures(code).empty());
}

TEST_P(Bytecode, KnowsEachVersionsCallingConvention) {
  Code code = valueOf(decode(raw(total)));
  EXPECT_EQ(code.instructions.at(indexOf(code, Op::LoadGlobal)).nullSlot,
            pick<NullSlot>({NullSlot::Below, NullSlot::Below, NullSlot::Above, NullSlot::Above,
                            NullSlot::Above}));
  // 3.11 must resume at the PRECALL.
  const Instruction &call = code.instructions.at(indexOf(code, Op::Call));
  EXPECT_EQ(call.offset, pick<unsigned>({20, 18, 18, 18, 20}));
  EXPECT_EQ(call.workOffset, pick<unsigned>({24, 18, 18, 18, 20}));
}

TEST_P(Bytecode, FindsTheLoop) {
  Code code = valueOf(decode(raw(total)));
  auto blockWith = [&](Op op) { return code.blockOf.at(indexOf(code, op)); };
  EXPECT_TRUE(code.hasLoop());
  const Block &header = code.blocks[blockWith(Op::ForIter)];
  ASSERT_TRUE(header.isLoopHeader());
  EXPECT_TRUE(header.loop[blockWith(Op::InPlace)]);
  EXPECT_FALSE(header.loop[blockWith(Op::Call)]);
  EXPECT_FALSE(header.loop[blockWith(Op::Return)]);
  // An exhausted loop skips END_FOR and lands on the load of `s`.
  EXPECT_EQ(size_t(code.instructions[indexOf(code, Op::ForIter)].target),
            indexOf(code, Op::Return) - 1);
}

TEST_P(Bytecode, KnowsWhichLocalsAreLive) {
  Code code = valueOf(decode(raw(total)));
  constexpr unsigned n = 0, s = 1, i = 2;
  size_t header = indexOf(code, Op::ForIter);
  EXPECT_EQ(liveAt(code, 0), std::vector{n});
  EXPECT_EQ(liveAt(code, header), std::vector{s});
  EXPECT_EQ(liveAt(code, header + 2), (std::vector{s, i}));
  EXPECT_TRUE(liveAt(code, indexOf(code, Op::Return)).empty());
}

TEST_P(Bytecode, AHandlerKeepsItsLocalsAlive) {
  Code code = valueOf(decode(raw(negate, pick(negateHandlers))));
  size_t negation = indexOf(code, Op::Unary);
  EXPECT_EQ(code.instructions.at(code.instructions.at(negation).handler).offset,
            pick<unsigned>({8, 8, 8, 8, 10}));
  EXPECT_EQ(liveAt(code, negation), std::vector{0U});
  EXPECT_TRUE(liveAt(valueOf(decode(raw(negate))), negation).empty());
}

TEST_P(Bytecode, AssemblesWhatItDisassembled) {
  for (const RawCode &code : {raw(add), raw(total), raw(negate, pick(negateHandlers))}) {
    Assembled again = assemble(valueOf(disassemble(code)), code.version, code.firstLine);
    EXPECT_EQ(llvm::toHex(again.bytes), llvm::toHex(code.bytes));
    EXPECT_EQ(llvm::toHex(again.exceptionTable), llvm::toHex(code.exceptionTable));
  }
}

TEST_P(Bytecode, ALongerJumpGrowsAPrefix) {
  // The sizes straddle the points at which each of the loop's two jumps outgrows a byte.
  for (int padding = 235; padding < 260; ++padding) {
    SCOPED_TRACE(padding);
    Listing listing = valueOf(disassemble(raw(total)));
    auto loop = llvm::find_if(listing, [](const Entry &e) { return e.opcode->op == Op::ForIter; });
    auto header = loop - listing.begin();
    loop->target += padding;
    listing.insert(loop + 1, padding, {.opcode = &opcodeNamed("NOP")});

    std::string bytes = assemble(listing, GetParam(), 1).bytes;
    Listing again = valueOf(disassemble(rawCode(GetParam(), llvm::toHex(bytes))));
    ASSERT_EQ(again.size(), listing.size());
    for (auto [before, after] : llvm::zip(listing, again)) {
      EXPECT_EQ(after.opcode, before.opcode);
      EXPECT_EQ(after.target, before.target);
      EXPECT_EQ(after.opcodeOffset - after.offset, after.argument > 255 ? 2U : 0U);
    }
    EXPECT_EQ(again[header].argument > 255, padding >= pick<int>({248, 248, 248, 244, 244}));
  }
}

TEST(MalformedBytecode, IsAnError) {
  EXPECT_EQ(errorOf(rawCode(10, add[0])), "CPython 3.10 is not supported");
  EXPECT_EQ(errorOf(rawCode(16, add[4])), "CPython 3.16 is not supported");

  auto expectMalformed = [](RawCode raw, const std::string &why) {
    EXPECT_EQ(errorOf(std::move(raw)), "malformed bytecode: " + why);
  };
  expectMalformed(rawCode(11, ""), "positions do not match the instructions");
  expectMalformed(rawCode(11, "970053"), "positions do not match the instructions");
  expectMalformed(rawCode(11, "9700fe005300"), "unknown opcode");
  expectMalformed(rawCode(11, "97007c00"), "the code runs off its end");
  // JUMP_FORWARD past the end, and into the cache of a BINARY_OP.
  expectMalformed(rawCode(11, "97006e095300"), "a jump does not land on an instruction");
  expectMalformed(rawCode(11, "97006e017a0000005300"), "a jump does not land on an instruction");
  expectMalformed(rawCode(11, add[0], "81010400"), "a handler is not at an instruction");
  // LOAD_FAST of a fourth local.
  expectMalformed(rawCode(11, "97007c035300"), "an argument is out of range");
}

} // namespace
} // namespace pvjit::bytecode
