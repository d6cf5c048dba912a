#include "Opcodes.h"

#include "pvjit/ABI/Enums.h"

#include "llvm/ADT/STLExtras.h"

namespace pvjit::bytecode {
namespace {

using enum Flow;

constexpr int neg = static_cast<int>(UnaryKind::Neg);
constexpr int pos = static_cast<int>(UnaryKind::Pos);
constexpr int invert = static_cast<int>(UnaryKind::Invert);

constexpr llvm::StringRef namespaces = "class body or interactive statement";

constexpr Opcode step(llvm::StringRef name, PerVersion<uint8_t> number, uint8_t inputs,
                      uint8_t outputs, Op op = Op::Step, Form form = Form::Plain) {
  return {.name = name,
          .number = number,
          .op = op,
          .form = form,
          .construct = name,
          .inputs = inputs,
          .outputs = outputs};
}

constexpr Opcode with(Shortcut shortcut, Opcode opcode) {
  opcode.shortcut = shortcut;
  return opcode;
}

/// It leaves its inputs, of which some may be NULL, and adds one value.
constexpr Opcode stepAbove(llvm::StringRef name, PerVersion<uint8_t> number, uint8_t inputs) {
  return step(name, number, inputs, 1, Op::StepAbove);
}

constexpr Opcode notCompiled(llvm::StringRef name, PerVersion<uint8_t> number,
                             llvm::StringRef construct) {
  return {.name = name, .number = number, .construct = construct};
}

// Columns: 3.11 to 3.15.
constexpr Opcode opcodes[] = {
    {"NOP", {9, 9, 30, 27, 25}, Op::Nop},
    {"NOT_TAKEN", {0, 0, 0, 28, 26}, Op::Nop},
    {"RESUME", {151, 151, 149, 128, 128}, Op::Nop, Form::Plain, Next, {0, 0, 0, 0, 1}},
    {"COPY_FREE_VARS", {149, 149, 62, 60, 58}, Op::Nop},
    {"END_FOR", {0, 4, 11, 9, 9}, Op::Nop},
    {"EXTENDED_ARG", {144, 144, 71, 69, 67}, Op::Nop, Form::Prefix},
    {"PRECALL", {166, 0, 0, 0, 0}, Op::Nop, Form::Prefix, Next, {1, 0, 0, 0, 0}},
    {"KW_NAMES", {172, 172, 0, 0, 0}, Op::Nop, Form::KeywordNames},
    {"POP_TOP", {1, 1, 32, 31, 29}, Op::Pop},
    {"POP_ITER", {0, 0, 0, 30, 28}, Op::Pop, Form::PopIterator},
    {"COPY", {120, 120, 61, 59, 57}, Op::Copy},
    {"SWAP", {99, 99, 115, 117, 116}, Op::Swap},
    {"PUSH_NULL", {2, 2, 34, 33, 31}, Op::PushNull},
    {"LOAD_CONST", {100, 100, 83, 82, 81}, Op::LoadConst},
    {"LOAD_SMALL_INT", {0, 0, 0, 94, 93}, Op::LoadConst, Form::Offset, Next, {}, firstSmallInt},
    {"LOAD_COMMON_CONSTANT",
     {0, 0, 0, 81, 80},
     Op::LoadConst,
     Form::Offset,
     Next,
     {},
     firstCommonConstant},
    {"LOAD_FAST", {124, 124, 85, 84, 83}, Op::LoadLocal},
    {"LOAD_FAST_BORROW", {0, 0, 0, 86, 85}, Op::LoadLocal},
    {"LOAD_FAST_CHECK", {0, 127, 87, 88, 87}, Op::LoadLocal},
    {"LOAD_FAST_AND_CLEAR", {0, 143, 86, 85, 84}, Op::TakeLocal},
    {"STORE_FAST", {125, 125, 110, 112, 111}, Op::StoreLocal},
    {"DELETE_FAST", {126, 126, 65, 63, 61}, Op::DeleteLocal},
    {"LOAD_FAST_LOAD_FAST", {0, 0, 88, 89, 88}, Op::LoadLocal, Form::LoadLoad},
    {"LOAD_FAST_BORROW_LOAD_FAST_BORROW", {0, 0, 0, 87, 86}, Op::LoadLocal, Form::LoadLoad},
    {"STORE_FAST_LOAD_FAST", {0, 0, 111, 113, 112}, Op::StoreLocal, Form::StoreLoad},
    {"STORE_FAST_STORE_FAST", {0, 0, 112, 114, 113}, Op::StoreLocal, Form::StoreStore},
    {"LOAD_GLOBAL", {116, 116, 91, 92, 91}, Op::LoadGlobal, Form::Global, Next, {5, 4, 4, 4, 4}},
    {"STORE_GLOBAL", {97, 97, 113, 115, 114}, Op::StoreGlobal},
    {"DELETE_GLOBAL", {98, 98, 66, 64, 62}, Op::DeleteGlobal},
    {"MAKE_CELL", {135, 135, 94, 97, 96}, Op::MakeCell},
    {"LOAD_CLOSURE", {136, 136, 0, 0, 0}, Op::LoadCell},
    {"LOAD_DEREF", {137, 137, 84, 83, 82}, Op::LoadDeref},
    {"STORE_DEREF", {138, 138, 109, 111, 110}, Op::StoreDeref},
    {"UNARY_NEGATIVE", {11, 11, 42, 41, 39}, Op::Unary, Form::Fixed, Next, {}, neg},
    {"UNARY_POSITIVE", {10, 0, 0, 0, 0}, Op::Unary, Form::Fixed, Next, {}, pos},
    {"UNARY_INVERT", {15, 15, 41, 40, 38}, Op::Unary, Form::Fixed, Next, {}, invert},
    {"UNARY_NOT", {12, 12, 43, 42, 40}, Op::Not},
    {"TO_BOOL", {0, 0, 40, 39, 37}, Op::ToBool, Form::Plain, Next, {0, 0, 3, 3, 3}},
    {"BINARY_OP", {122, 122, 45, 44, 42}, Op::Binary, Form::Binary, Next, {1, 1, 1, 5, 5}},
    {"COMPARE_OP", {107, 107, 58, 56, 54}, Op::Compare, Form::Compare, Next, {2, 1, 1, 1, 1}},
    {"IS_OP", {117, 117, 76, 74, 73}, Op::Is},
    {"CONTAINS_OP", {118, 118, 59, 57, 55}, Op::Contains, Form::Plain, Next, {0, 0, 1, 1, 1}},
    {"BINARY_SUBSCR", {25, 25, 5, 0, 0}, Op::GetItem, Form::Plain, Next, {4, 1, 1, 0, 0}},
    {"STORE_SUBSCR", {60, 60, 39, 38, 36}, Op::SetItem, Form::Plain, Next, {1, 1, 1, 1, 1}},
    {"DELETE_SUBSCR", {61, 61, 9, 8, 8}, Op::DelItem},
    {"BINARY_SLICE", {0, 26, 4, 1, 1}, Op::GetSlice},
    {"STORE_SLICE", {0, 27, 38, 37, 35}, Op::SetSlice},
    {"LOAD_ATTR", {106, 106, 82, 80, 79}, Op::GetAttr, Form::Attribute, Next, {4, 9, 9, 9, 9}},
    {"LOAD_METHOD", {160, 0, 0, 0, 0}, Op::GetAttr, Form::Method, Next, {10, 0, 0, 0, 0}},
    {"STORE_ATTR", {95, 95, 108, 110, 109}, Op::SetAttr, Form::Plain, Next, {4, 4, 4, 4, 4}},
    {"DELETE_ATTR", {96, 96, 63, 61, 59}, Op::DelAttr},
    {"BUILD_TUPLE", {102, 102, 52, 51, 49}, Op::BuildTuple},
    {"BUILD_LIST", {103, 103, 47, 46, 44}, Op::BuildList},
    {"BUILD_SET", {104, 104, 49, 48, 46}, Op::BuildSet},
    {"BUILD_MAP", {105, 105, 48, 47, 45}, Op::BuildDict},
    {"BUILD_CONST_KEY_MAP", {156, 156, 46, 0, 0}, Op::BuildKeyedDict},
    {"BUILD_SLICE", {133, 133, 50, 49, 47}, Op::BuildSlice},
    {"BUILD_STRING", {157, 157, 51, 50, 48}, Op::BuildString},
    {"LIST_APPEND", {145, 145, 80, 78, 77}, Op::ListAppend},
    {"LIST_EXTEND", {162, 162, 81, 79, 78}, Op::ListExtend},
    {"LIST_TO_TUPLE", {82, 0, 0, 0, 0}, Op::ListToTuple},
    {"SET_ADD", {146, 146, 105, 107, 106}, Op::SetAdd},
    {"SET_UPDATE", {163, 163, 107, 109, 108}, Op::SetUpdate},
    {"MAP_ADD", {147, 147, 95, 98, 97}, Op::DictAdd},
    {"DICT_UPDATE", {165, 165, 69, 67, 65}, Op::DictUpdate},
    {"DICT_MERGE", {164, 164, 68, 66, 64}, Op::DictMerge},
    {"FORMAT_VALUE", {155, 155, 0, 0, 0}, Op::Format},
    {"FORMAT_SIMPLE", {0, 0, 14, 12, 12}, Op::Format, Form::Fixed},
    {"FORMAT_WITH_SPEC", {0, 0, 15, 13, 13}, Op::Format, Form::Fixed, Next, {}, formatHasSpec},
    {"CONVERT_VALUE", {0, 0, 60, 58, 56}, Op::Convert},
    {"UNPACK_SEQUENCE", {92, 92, 117, 119, 118}, Op::Unpack, Form::Plain, Next, {1, 1, 1, 1, 1}},
    {"UNPACK_EX", {94, 94, 116, 118, 117}, Op::UnpackStar},
    {"CALL_INTRINSIC_1", {0, 173, 55, 53, 51}, Op::Unsupported, Form::Intrinsic},
    {"CALL", {171, 171, 53, 52, 50}, Op::Call, Form::Plain, Next, {4, 3, 3, 3, 3}},
    {"CALL_KW", {0, 0, 57, 55, 53}, Op::Call, Form::KeywordCall, Next, {0, 0, 0, 3, 3}},
    {"CALL_FUNCTION_EX",
     {142, 142, 54, 4, 4},
     Op::CallUnpacked,
     Form::Plain,
     Next,
     {0, 0, 0, 0, 1}},
    {"MAKE_FUNCTION", {132, 132, 26, 23, 21}, Op::MakeFunction},
    {"SET_FUNCTION_ATTRIBUTE", {0, 0, 106, 108, 107}, Op::SetFunctionAttribute},
    {"GET_ITER", {68, 68, 19, 16, 70}, Op::GetIter, Form::Iteration, Next, {0, 0, 0, 0, 1}},
    {"FOR_ITER", {93, 93, 72, 70, 68}, Op::ForIter, Form::Plain, BranchForward, {0, 1, 1, 1, 1}},
    {"JUMP_FORWARD", {110, 110, 79, 77, 76}, Op::Jump, Form::Plain, JumpForward},
    {"JUMP_BACKWARD", {140, 140, 77, 75, 74}, Op::Jump, Form::Plain, JumpBackward, {0, 0, 1, 1, 1}},
    {"JUMP_BACKWARD_NO_INTERRUPT", {134, 134, 78, 76, 75}, Op::Jump, Form::Plain, JumpBackward},
    {"JUMP_IF_TRUE_OR_POP", {112, 0, 0, 0, 0}, Op::JumpIfTrueOrPop, Form::Plain, BranchForward},
    {"JUMP_IF_FALSE_OR_POP", {111, 0, 0, 0, 0}, Op::JumpIfFalseOrPop, Form::Plain, BranchForward},
    {"RETURN_VALUE", {83, 83, 36, 35, 33}, Op::Return, Form::Plain, Stop},
    {"RETURN_CONST", {0, 121, 103, 0, 0}, Op::ReturnConst, Form::Plain, Stop},
    {"RAISE_VARARGS", {130, 130, 101, 104, 103}, Op::Raise, Form::Plain, Stop},
    {"POP_JUMP_IF_TRUE",
     {0, 115, 100, 103, 102},
     Op::JumpIfTrue,
     Form::Plain,
     BranchForward,
     {0, 0, 1, 1, 1}},
    {"POP_JUMP_FORWARD_IF_TRUE", {115, 0, 0, 0, 0}, Op::JumpIfTrue, Form::Plain, BranchForward},
    {"POP_JUMP_BACKWARD_IF_TRUE", {176, 0, 0, 0, 0}, Op::JumpIfTrue, Form::Plain, BranchBackward},
    {"POP_JUMP_IF_FALSE",
     {0, 114, 97, 100, 99},
     Op::JumpIfFalse,
     Form::Plain,
     BranchForward,
     {0, 0, 1, 1, 1}},
    {"POP_JUMP_FORWARD_IF_FALSE", {114, 0, 0, 0, 0}, Op::JumpIfFalse, Form::Plain, BranchForward},
    {"POP_JUMP_BACKWARD_IF_FALSE", {175, 0, 0, 0, 0}, Op::JumpIfFalse, Form::Plain, BranchBackward},
    {"POP_JUMP_IF_NONE",
     {0, 129, 98, 101, 100},
     Op::JumpIfNone,
     Form::Plain,
     BranchForward,
     {0, 0, 1, 1, 1}},
    {"POP_JUMP_FORWARD_IF_NONE", {129, 0, 0, 0, 0}, Op::JumpIfNone, Form::Plain, BranchForward},
    {"POP_JUMP_BACKWARD_IF_NONE", {174, 0, 0, 0, 0}, Op::JumpIfNone, Form::Plain, BranchBackward},
    {"POP_JUMP_IF_NOT_NONE",
     {0, 128, 99, 102, 101},
     Op::JumpIfNotNone,
     Form::Plain,
     BranchForward,
     {0, 0, 1, 1, 1}},
    {"POP_JUMP_FORWARD_IF_NOT_NONE",
     {128, 0, 0, 0, 0},
     Op::JumpIfNotNone,
     Form::Plain,
     BranchForward},
    {"POP_JUMP_BACKWARD_IF_NOT_NONE",
     {173, 0, 0, 0, 0},
     Op::JumpIfNotNone,
     Form::Plain,
     BranchBackward},
    {"PUSH_EXC_INFO", {35, 35, 33, 32, 30}, Op::PushException},
    {"POP_EXCEPT", {89, 89, 31, 29, 27}, Op::PopException},
    {"CHECK_EXC_MATCH", {36, 36, 7, 6, 6}, Op::MatchException},
    {"RERAISE", {119, 119, 102, 105, 104}, Op::Reraise, Form::Plain, Stop},
    {"BEFORE_WITH", {53, 53, 2, 0, 0}, Op::EnterWith},
    {"LOAD_SPECIAL", {0, 0, 0, 95, 94}, Op::GetSpecial},
    {"RETURN_GENERATOR", {75, 75, 35, 34, 32}, Op::ReturnGenerator},
    {"YIELD_VALUE", {86, 150, 118, 120, 119}, Op::Yield},
    {"SEND", {123, 123, 104, 106, 105}, Op::Send, Form::Plain, BranchForward, {0, 1, 1, 1, 1}},
    {"END_SEND", {0, 5, 12, 10, 10}, Op::EndSend},
    {"GET_LEN", {30, 30, 20, 18, 16}, Op::GetLength},
    {"MATCH_MAPPING", {31, 31, 28, 25, 23}, Op::MatchFlag, Form::Fixed, Next, {}, mappingFlag},
    {"MATCH_SEQUENCE", {32, 32, 29, 26, 24}, Op::MatchFlag, Form::Fixed, Next, {}, sequenceFlag},
    {"LOAD_SUPER_ATTR",
     {0, 141, 93, 96, 95},
     Op::GetSuperAttr,
     Form::SuperAttribute,
     Next,
     {0, 1, 1, 1, 1}},
    {"DELETE_DEREF", {139, 139, 64, 62, 60}, Op::DeleteDeref},
    step("MATCH_CLASS", {152, 152, 96, 99, 98}, 3, 1, Op::MatchClass),
    with(Shortcut::MatchKeys, step("MATCH_KEYS", {33, 33, 27, 24, 22}, 2, 3)),
    step("CHECK_EG_MATCH", {37, 37, 6, 5, 5}, 2, 2),
    step("PREP_RERAISE_STAR", {88, 0, 0, 0, 0}, 2, 1),
    step("WITH_EXCEPT_START", {49, 49, 44, 0, 0}, 4, 5),
    stepAbove("WITH_EXCEPT_START", {0, 0, 0, 43, 41}, 5),
    step("LOAD_ASSERTION_ERROR", {74, 74, 23, 0, 0}, 0, 1),
    with(Shortcut::Delegate, step("GET_YIELD_FROM_ITER", {69, 69, 21, 19, 0}, 1, 1)),
    with(Shortcut::Awaitable, step("GET_AWAITABLE", {131, 131, 73, 71, 69}, 1, 1)),
    step("GET_AITER", {50, 50, 16, 14, 14}, 1, 1),
    with(Shortcut::AsyncNext, step("GET_ANEXT", {51, 51, 18, 15, 15}, 1, 2)),
    step("END_ASYNC_FOR", {54, 54, 10, 68, 66}, 2, 0),
    step("BEFORE_ASYNC_WITH", {52, 52, 1, 0, 0}, 1, 2),
    step("CLEANUP_THROW", {0, 55, 8, 7, 7}, 3, 2),
    step("IMPORT_NAME", {108, 108, 75, 73, 72}, 2, 1),
    step("IMPORT_FROM", {109, 109, 74, 72, 71}, 1, 2),
    step("LOAD_BUILD_CLASS", {71, 71, 24, 21, 19}, 0, 1),
    step("CALL_INTRINSIC_2", {0, 174, 56, 54, 52}, 2, 1),
    step("BUILD_TEMPLATE", {0, 0, 0, 2, 2}, 2, 1),
    step("BUILD_INTERPOLATION", {0, 0, 0, 45, 43}, 2, 1, Op::Step, Form::Interpolation),
    with(Shortcut::AsyncItem, step("ASYNC_GEN_WRAP", {87, 0, 0, 0, 0}, 1, 1)),
    notCompiled("IMPORT_STAR", {84, 0, 0, 0, 0}, "import *"),
    // Code that runs as a function's has its globals for a namespace.
    {"LOAD_NAME", {101, 101, 92, 93, 92}, Op::LoadGlobal},
    {"STORE_NAME", {90, 90, 114, 116, 115}, Op::StoreGlobal},
    {"DELETE_NAME", {91, 91, 67, 65, 63}, Op::DeleteGlobal},
    notCompiled("LOAD_LOCALS", {0, 87, 25, 22, 20}, namespaces),
    notCompiled("LOAD_CLASSDEREF", {148, 0, 0, 0, 0}, namespaces),
    notCompiled("LOAD_FROM_DICT_OR_DEREF", {0, 176, 89, 90, 89}, namespaces),
    notCompiled("LOAD_FROM_DICT_OR_GLOBALS", {0, 175, 90, 91, 90}, namespaces),
    notCompiled("SETUP_ANNOTATIONS", {85, 85, 37, 36, 34}, namespaces),
    notCompiled("PRINT_EXPR", {70, 0, 0, 0, 0}, namespaces),
};

/// Each version's, as changes to the one before.
constexpr PerVersion<Conventions> conventions = [] {
  PerVersion<Conventions> all;
  auto &[v11, v12, v13, v14, v15] = all;
  v11.nullSlot = NullSlot::Below;

  v12 = v11;
  v12.attributeHasMethodBit = true;
  v12.comparisonShift = 4;
  v12.skippedAfterLoop = 1;
  v12.sendKeepsReceiver = true;
  v12.behaviour.compensation = Compensation::Floats;

  v13 = v12;
  v13.nullSlot = NullSlot::Above;
  v13.comparisonShift = 5;
  v13.comparisonToBoolBit = 16;
  v13.skippedAfterLoop = 2;
  v13.functionPartsFollow = true;

  v14 = v13;
  v14.keywordsHaveSlot = true;
  v14.behaviour.dropsInReverse = true;
  v14.behaviour.compensation = Compensation::FloatsAndInts;
  v14.behaviour.hasC99Complex = true;
  v14.behaviour.tagsHandlerOffsets = true;

  v15 = v14;
  v15.behaviour.operatorsDropInReverse = true;
  v15.behaviour.iteratorSlots = 2;
  return all;
}();

} // namespace

const Opcode *findOpcode(int version, uint8_t number) {
  static const auto index = [] {
    PerVersion<std::array<const Opcode *, 256>> byNumber = {};
    for (const Opcode &opcode : opcodes)
      for (auto [column, itsNumber] : llvm::enumerate(opcode.number))
        if (itsNumber != 0)
          byNumber[column][itsNumber] = &opcode;
    return byNumber;
  }();
  return index[version - oldestVersion][number];
}

const Opcode &opcodeNamed(llvm::StringRef name) {
  return *llvm::find_if(opcodes, [&](const Opcode &opcode) { return opcode.name == name; });
}

const Conventions &conventionsOf(int version) { return conventions[version - oldestVersion]; }

} // namespace pvjit::bytecode
