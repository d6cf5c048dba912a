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
                      uint8_t outputs, Op op = Op::Step) {
  return {.name = name,
          .number = number,
          .op = op,
          .construct = name,
          .inputs = inputs,
          .outputs = outputs};
}

constexpr Opcode notCompiled(llvm::StringRef name, PerVersion<uint8_t> number,
                             llvm::StringRef construct) {
  return {.name = name, .number = number, .construct = construct};
}

// Columns: 3.11, 3.12, 3.13.
constexpr Opcode opcodes[] = {
    {"NOP", {9, 9, 30}, Op::Nop},
    {"RESUME", {151, 151, 149}, Op::Nop},
    {"COPY_FREE_VARS", {149, 149, 62}, Op::Nop},
    {"END_FOR", {0, 4, 11}, Op::Nop},
    {"EXTENDED_ARG", {144, 144, 71}, Op::Nop, Form::Prefix},
    {"PRECALL", {166, 0, 0}, Op::Nop, Form::Prefix, Next, {1, 0, 0}},
    {"KW_NAMES", {172, 172, 0}, Op::Nop, Form::KeywordNames},
    {"POP_TOP", {1, 1, 32}, Op::Pop},
    {"COPY", {120, 120, 61}, Op::Copy},
    {"SWAP", {99, 99, 115}, Op::Swap},
    {"PUSH_NULL", {2, 2, 34}, Op::PushNull},
    {"LOAD_CONST", {100, 100, 83}, Op::LoadConst},
    {"LOAD_FAST", {124, 124, 85}, Op::LoadLocal},
    {"LOAD_FAST_CHECK", {0, 127, 87}, Op::LoadLocal},
    {"LOAD_FAST_AND_CLEAR", {0, 143, 86}, Op::TakeLocal},
    {"STORE_FAST", {125, 125, 110}, Op::StoreLocal},
    {"DELETE_FAST", {126, 126, 65}, Op::DeleteLocal},
    {"LOAD_FAST_LOAD_FAST", {0, 0, 88}, Op::LoadLocal, Form::LoadLoad},
    {"STORE_FAST_LOAD_FAST", {0, 0, 111}, Op::StoreLocal, Form::StoreLoad},
    {"STORE_FAST_STORE_FAST", {0, 0, 112}, Op::StoreLocal, Form::StoreStore},
    {"LOAD_GLOBAL", {116, 116, 91}, Op::LoadGlobal, Form::Global, Next, {5, 4, 4}},
    {"STORE_GLOBAL", {97, 97, 113}, Op::StoreGlobal},
    {"DELETE_GLOBAL", {98, 98, 66}, Op::DeleteGlobal},
    {"MAKE_CELL", {135, 135, 94}, Op::MakeCell},
    {"LOAD_CLOSURE", {136, 136, 0}, Op::LoadCell},
    {"LOAD_DEREF", {137, 137, 84}, Op::LoadDeref},
    {"STORE_DEREF", {138, 138, 109}, Op::StoreDeref},
    {"UNARY_NEGATIVE", {11, 11, 42}, Op::Unary, Form::Fixed, Next, {}, neg},
    {"UNARY_POSITIVE", {10, 0, 0}, Op::Unary, Form::Fixed, Next, {}, pos},
    {"UNARY_INVERT", {15, 15, 41}, Op::Unary, Form::Fixed, Next, {}, invert},
    {"UNARY_NOT", {12, 12, 43}, Op::Not},
    {"TO_BOOL", {0, 0, 40}, Op::ToBool, Form::Plain, Next, {0, 0, 3}},
    {"BINARY_OP", {122, 122, 45}, Op::Binary, Form::Binary, Next, {1, 1, 1}},
    {"COMPARE_OP", {107, 107, 58}, Op::Compare, Form::Compare, Next, {2, 1, 1}},
    {"IS_OP", {117, 117, 76}, Op::Is},
    {"CONTAINS_OP", {118, 118, 59}, Op::Contains, Form::Plain, Next, {0, 0, 1}},
    {"BINARY_SUBSCR", {25, 25, 5}, Op::GetItem, Form::Plain, Next, {4, 1, 1}},
    {"STORE_SUBSCR", {60, 60, 39}, Op::SetItem, Form::Plain, Next, {1, 1, 1}},
    {"DELETE_SUBSCR", {61, 61, 9}, Op::DelItem},
    {"BINARY_SLICE", {0, 26, 4}, Op::GetSlice},
    {"STORE_SLICE", {0, 27, 38}, Op::SetSlice},
    {"LOAD_ATTR", {106, 106, 82}, Op::GetAttr, Form::Attribute, Next, {4, 9, 9}},
    {"LOAD_METHOD", {160, 0, 0}, Op::GetAttr, Form::Method, Next, {10, 0, 0}},
    {"STORE_ATTR", {95, 95, 108}, Op::SetAttr, Form::Plain, Next, {4, 4, 4}},
    {"DELETE_ATTR", {96, 96, 63}, Op::DelAttr},
    {"BUILD_TUPLE", {102, 102, 52}, Op::BuildTuple},
    {"BUILD_LIST", {103, 103, 47}, Op::BuildList},
    {"BUILD_SET", {104, 104, 49}, Op::BuildSet},
    {"BUILD_MAP", {105, 105, 48}, Op::BuildDict},
    {"BUILD_CONST_KEY_MAP", {156, 156, 46}, Op::BuildKeyedDict},
    {"BUILD_SLICE", {133, 133, 50}, Op::BuildSlice},
    {"BUILD_STRING", {157, 157, 51}, Op::BuildString},
    {"LIST_APPEND", {145, 145, 80}, Op::ListAppend},
    {"LIST_EXTEND", {162, 162, 81}, Op::ListExtend},
    {"LIST_TO_TUPLE", {82, 0, 0}, Op::ListToTuple},
    {"SET_ADD", {146, 146, 105}, Op::SetAdd},
    {"SET_UPDATE", {163, 163, 107}, Op::SetUpdate},
    {"MAP_ADD", {147, 147, 95}, Op::DictAdd},
    {"DICT_UPDATE", {165, 165, 69}, Op::DictUpdate},
    {"DICT_MERGE", {164, 164, 68}, Op::DictMerge},
    {"FORMAT_VALUE", {155, 155, 0}, Op::Format},
    {"FORMAT_SIMPLE", {0, 0, 14}, Op::Format, Form::Fixed},
    {"FORMAT_WITH_SPEC", {0, 0, 15}, Op::Format, Form::Fixed, Next, {}, formatHasSpec},
    {"CONVERT_VALUE", {0, 0, 60}, Op::Convert},
    {"UNPACK_SEQUENCE", {92, 92, 117}, Op::Unpack, Form::Plain, Next, {1, 1, 1}},
    {"UNPACK_EX", {94, 94, 116}, Op::UnpackStar},
    {"CALL_INTRINSIC_1", {0, 173, 55}, Op::Unsupported, Form::Intrinsic},
    {"CALL", {171, 171, 53}, Op::Call, Form::Plain, Next, {4, 3, 3}},
    {"CALL_KW", {0, 0, 57}, Op::Call, Form::KeywordCall},
    {"CALL_FUNCTION_EX", {142, 142, 54}, Op::CallUnpacked},
    {"MAKE_FUNCTION", {132, 132, 26}, Op::MakeFunction},
    {"SET_FUNCTION_ATTRIBUTE", {0, 0, 106}, Op::SetFunctionAttribute},
    {"GET_ITER", {68, 68, 19}, Op::GetIter},
    {"FOR_ITER", {93, 93, 72}, Op::ForIter, Form::Plain, BranchForward, {0, 1, 1}},
    {"JUMP_FORWARD", {110, 110, 79}, Op::Jump, Form::Plain, JumpForward},
    {"JUMP_BACKWARD", {140, 140, 77}, Op::Jump, Form::Plain, JumpBackward, {0, 0, 1}},
    {"JUMP_BACKWARD_NO_INTERRUPT", {134, 134, 78}, Op::Jump, Form::Plain, JumpBackward},
    {"JUMP_IF_TRUE_OR_POP", {112, 0, 0}, Op::JumpIfTrueOrPop, Form::Plain, BranchForward},
    {"JUMP_IF_FALSE_OR_POP", {111, 0, 0}, Op::JumpIfFalseOrPop, Form::Plain, BranchForward},
    {"RETURN_VALUE", {83, 83, 36}, Op::Return, Form::Plain, Stop},
    {"RETURN_CONST", {0, 121, 103}, Op::ReturnConst, Form::Plain, Stop},
    {"RAISE_VARARGS", {130, 130, 101}, Op::Raise, Form::Plain, Stop},
    {"POP_JUMP_IF_TRUE", {0, 115, 100}, Op::JumpIfTrue, Form::Plain, BranchForward, {0, 0, 1}},
    {"POP_JUMP_FORWARD_IF_TRUE", {115, 0, 0}, Op::JumpIfTrue, Form::Plain, BranchForward},
    {"POP_JUMP_BACKWARD_IF_TRUE", {176, 0, 0}, Op::JumpIfTrue, Form::Plain, BranchBackward},
    {"POP_JUMP_IF_FALSE", {0, 114, 97}, Op::JumpIfFalse, Form::Plain, BranchForward, {0, 0, 1}},
    {"POP_JUMP_FORWARD_IF_FALSE", {114, 0, 0}, Op::JumpIfFalse, Form::Plain, BranchForward},
    {"POP_JUMP_BACKWARD_IF_FALSE", {175, 0, 0}, Op::JumpIfFalse, Form::Plain, BranchBackward},
    {"POP_JUMP_IF_NONE", {0, 129, 98}, Op::JumpIfNone, Form::Plain, BranchForward, {0, 0, 1}},
    {"POP_JUMP_FORWARD_IF_NONE", {129, 0, 0}, Op::JumpIfNone, Form::Plain, BranchForward},
    {"POP_JUMP_BACKWARD_IF_NONE", {174, 0, 0}, Op::JumpIfNone, Form::Plain, BranchBackward},
    {"POP_JUMP_IF_NOT_NONE",
     {0, 128, 99},
     Op::JumpIfNotNone,
     Form::Plain,
     BranchForward,
     {0, 0, 1}},
    {"POP_JUMP_FORWARD_IF_NOT_NONE", {128, 0, 0}, Op::JumpIfNotNone, Form::Plain, BranchForward},
    {"POP_JUMP_BACKWARD_IF_NOT_NONE", {173, 0, 0}, Op::JumpIfNotNone, Form::Plain, BranchBackward},
    {"PUSH_EXC_INFO", {35, 35, 33}, Op::PushException},
    {"POP_EXCEPT", {89, 89, 31}, Op::PopException},
    {"CHECK_EXC_MATCH", {36, 36, 7}, Op::MatchException},
    {"RERAISE", {119, 119, 102}, Op::Reraise, Form::Plain, Stop},
    {"BEFORE_WITH", {53, 53, 2}, Op::EnterWith},
    {"RETURN_GENERATOR", {75, 75, 35}, Op::ReturnGenerator},
    {"YIELD_VALUE", {86, 150, 118}, Op::Yield},
    {"SEND", {123, 123, 104}, Op::Send, Form::Plain, BranchForward, {0, 1, 1}},
    {"END_SEND", {0, 5, 12}, Op::EndSend},
    {"GET_LEN", {30, 30, 20}, Op::GetLength},
    {"MATCH_MAPPING", {31, 31, 28}, Op::MatchFlag, Form::Fixed, Next, {}, mappingFlag},
    {"MATCH_SEQUENCE", {32, 32, 29}, Op::MatchFlag, Form::Fixed, Next, {}, sequenceFlag},
    {"LOAD_SUPER_ATTR", {0, 141, 93}, Op::GetSuperAttr, Form::SuperAttribute, Next, {0, 1, 1}},
    {"DELETE_DEREF", {139, 139, 64}, Op::DeleteDeref},
    step("MATCH_CLASS", {152, 152, 96}, 3, 1, Op::MatchClass),
    step("MATCH_KEYS", {33, 33, 27}, 2, 3),
    step("CHECK_EG_MATCH", {37, 37, 6}, 2, 2),
    step("PREP_RERAISE_STAR", {88, 0, 0}, 2, 1),
    step("WITH_EXCEPT_START", {49, 49, 44}, 4, 5),
    step("LOAD_ASSERTION_ERROR", {74, 74, 23}, 0, 1),
    step("GET_YIELD_FROM_ITER", {69, 69, 21}, 1, 1),
    step("GET_AWAITABLE", {131, 131, 73}, 1, 1),
    step("GET_AITER", {50, 50, 16}, 1, 1),
    step("GET_ANEXT", {51, 51, 18}, 1, 2),
    step("END_ASYNC_FOR", {54, 54, 10}, 2, 0),
    step("BEFORE_ASYNC_WITH", {52, 52, 1}, 1, 2),
    step("CLEANUP_THROW", {0, 55, 8}, 3, 2),
    step("IMPORT_NAME", {108, 108, 75}, 2, 1),
    step("IMPORT_FROM", {109, 109, 74}, 1, 2),
    step("LOAD_BUILD_CLASS", {71, 71, 24}, 0, 1),
    step("CALL_INTRINSIC_2", {0, 174, 56}, 2, 1),
    notCompiled("ASYNC_GEN_WRAP", {87, 0, 0}, "asynchronous generator"),
    notCompiled("IMPORT_STAR", {84, 0, 0}, "import *"),
    // Code that runs as a function's has its globals for a namespace.
    {"LOAD_NAME", {101, 101, 92}, Op::LoadGlobal},
    {"STORE_NAME", {90, 90, 114}, Op::StoreGlobal},
    {"DELETE_NAME", {91, 91, 67}, Op::DeleteGlobal},
    notCompiled("LOAD_LOCALS", {0, 87, 25}, namespaces),
    notCompiled("LOAD_CLASSDEREF", {148, 0, 0}, namespaces),
    notCompiled("LOAD_FROM_DICT_OR_DEREF", {0, 176, 89}, namespaces),
    notCompiled("LOAD_FROM_DICT_OR_GLOBALS", {0, 175, 90}, namespaces),
    notCompiled("SETUP_ANNOTATIONS", {85, 85, 37}, namespaces),
    notCompiled("PRINT_EXPR", {70, 0, 0}, namespaces),
};

constexpr PerVersion<Conventions> conventions = {{
    {NullSlot::Below, false, 0, 0, 0, false, false, true, Compensation::None},
    {NullSlot::Below, true, 4, 0, 1, false, true, false, Compensation::Floats},
    {NullSlot::Above, true, 5, 16, 2, true, true, false, Compensation::Floats},
}};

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
