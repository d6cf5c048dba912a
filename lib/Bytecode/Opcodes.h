// What each CPython version's opcodes mean.
#pragma once

#include "pvjit/Bytecode/Code.h"

#include <array>

namespace pvjit::bytecode {

constexpr int oldestVersion = 11;
constexpr int newestVersion = 15;
template <typename T>
using PerVersion = std::array<T, newestVersion - oldestVersion + 1>;

enum class Flow : uint8_t { Next, BranchForward, BranchBackward, JumpForward, JumpBackward, Stop };

/// How an opcode and its argument become neutral instructions.
enum class Form : uint8_t {
  Plain,
  Fixed,        // the argument is the row's `fixed`
  Offset,       // the row's `fixed` is added to the argument
  Prefix,       // part of the next instruction
  KeywordNames, // a prefix whose argument is the call's names
  KeywordCall,  // takes its names from the constant loaded before it
  Global,
  Attribute,
  Method,
  Binary,
  Compare,
  Intrinsic,
  SuperAttribute,
  Iteration, // with an argument, it is for `yield from`
  PopIterator,
  Interpolation,
  LoadLoad,
  StoreLoad,
  StoreStore,
};

struct Opcode {
  llvm::StringRef name;
  /// 0 where the version lacks it.
  PerVersion<uint8_t> number;
  Op op = Op::Unsupported;
  Form form = Form::Plain;
  Flow flow = Flow::Next;
  PerVersion<uint8_t> caches = {};
  int fixed = 0;
  llvm::StringRef construct;
  /// As in Instruction.
  uint8_t inputs = 0;
  uint8_t outputs = 0;
  Shortcut shortcut = Shortcut::None;

  bool jumps() const { return flow != Flow::Next && flow != Flow::Stop; }
  bool jumpsBackward() const { return flow == Flow::BranchBackward || flow == Flow::JumpBackward; }
  bool fallsThrough() const {
    return flow == Flow::Next || flow == Flow::BranchForward || flow == Flow::BranchBackward;
  }
};

/// The conventions that changed between versions without a new opcode.
struct Conventions {
  NullSlot nullSlot = NullSlot::None;
  bool attributeHasMethodBit = false;
  unsigned comparisonShift = 0;
  int comparisonToBoolBit = 0;
  /// Instructions that an exhausted FOR_ITER skips at its target.
  unsigned skippedAfterLoop = 0;
  bool functionPartsFollow = false;
  bool sendKeepsReceiver = false;
  /// A call with `*` has a slot for keywords even if there are none.
  bool keywordsHaveSlot = false;
  Behaviour behaviour;
};

const Opcode *findOpcode(int version, uint8_t number);
const Opcode &opcodeNamed(llvm::StringRef name);
const Conventions &conventionsOf(int version);

} // namespace pvjit::bytecode
