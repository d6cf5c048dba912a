// Turns one version's listing into neutral instructions.
#include "Analysis.h"
#include "Listing.h"

#include "pvjit/ABI/Enums.h"
#include "pvjit/Bytecode/Outline.h"

#include "llvm/ADT/STLExtras.h"

namespace pvjit::bytecode {
namespace {

void decodeIntrinsic(Instruction &instruction) {
  constexpr int importStar = 2, asyncItem = 4, unaryPositive = 5, listToTuple = 6;
  if (instruction.argument == unaryPositive) {
    instruction.op = Op::Unary;
    instruction.argument = static_cast<int>(UnaryKind::Pos);
  } else if (instruction.argument == listToTuple) {
    instruction.op = Op::ListToTuple;
  } else if (instruction.argument == importStar) {
    instruction.construct = "import *";
  } else {
    instruction.op = Op::Step;
    instruction.inputs = instruction.outputs = 1;
    if (instruction.argument == asyncItem)
      instruction.shortcut = Shortcut::AsyncItem;
  }
}

void decodeLowBitAsNull(Instruction &instruction, const Conventions &conventions) {
  if ((instruction.argument & 1) != 0)
    instruction.nullSlot = conventions.nullSlot;
  instruction.argument >>= 1;
}

/// Appends what `instruction`, which so far has its row's op and its raw argument, stands for.
void append(std::vector<Instruction> &instructions, Instruction instruction, const Opcode &opcode,
            const Conventions &conventions) {
  constexpr int binaryKinds = getMaxEnumValForBinaryKind() + 1;
  switch (opcode.form) {
  case Form::Fixed:
    instruction.argument = opcode.fixed;
    break;
  case Form::Offset:
    instruction.argument += opcode.fixed;
    break;
  case Form::Global:
    decodeLowBitAsNull(instruction, conventions);
    break;
  case Form::Attribute:
    if (conventions.attributeHasMethodBit)
      decodeLowBitAsNull(instruction, conventions);
    break;
  case Form::Method:
    instruction.nullSlot = conventions.nullSlot;
    break;
  case Form::Binary:
    instruction.op = instruction.argument < binaryKinds       ? Op::Binary
                     : instruction.argument < 2 * binaryKinds ? Op::InPlace
                                                              : Op::GetItem;
    instruction.argument %= binaryKinds;
    break;
  case Form::Compare:
    instruction.extra = (instruction.argument & conventions.comparisonToBoolBit) != 0 ? 1 : 0;
    instruction.argument >>= conventions.comparisonShift;
    break;
  case Form::SuperAttribute:
    decodeLowBitAsNull(instruction, conventions);
    instruction.argument >>= 1;
    break;
  case Form::Intrinsic:
    decodeIntrinsic(instruction);
    break;
  case Form::Iteration:
    if (conventions.behaviour.iteratorSlots == 1)
      instruction.argument = 0;
    break;
  case Form::PopIterator:
    instructions.insert(instructions.end(), conventions.behaviour.iteratorSlots - 1, instruction);
    break;
  case Form::Interpolation:
    instruction.inputs += instruction.argument & 1;
    break;
  case Form::LoadLoad:
  case Form::StoreLoad:
  case Form::StoreStore:
    // Neither half can fail, so nothing ever resumes between them.
    instructions.push_back(instruction);
    instructions.back().argument >>= 4;
    instruction.op = opcode.form == Form::StoreStore ? Op::StoreLocal : Op::LoadLocal;
    instruction.argument &= 15;
    break;
  default:
    break;
  }
  instructions.push_back(instruction);
}

/// Whether it says which keywords the call after it has, or that there are none.
bool givesKeywords(const Listing &listing, size_t index, const Conventions &conventions) {
  if (index + 1 == listing.size())
    return false;
  const Opcode &own = *listing[index].opcode, &next = *listing[index + 1].opcode;
  return own.form == Form::KeywordNames || next.form == Form::KeywordCall ||
         (conventions.keywordsHaveSlot && own.op == Op::PushNull && next.op == Op::CallUnpacked);
}

/// From 3.12 a handler around a generator replaces StopIteration, as the runtime does for all
/// versions.
void dropStopIterationHandler(Listing &listing) {
  constexpr unsigned replacesStopIteration = 3;
  for (Entry &entry : listing)
    if (int target = entry.handler.target; target >= 0 &&
                                           listing[target].opcode->form == Form::Intrinsic &&
                                           listing[target].argument == replacesStopIteration)
      entry.handler = {};
}

/// Turns the calls of a generator trampoline's shim into nothing, and takes its landing pads off.
/// Returns those, as Code::landingPads has them but by entry.
std::vector<unsigned> removeShim(Listing &listing, unsigned shim) {
  const Opcode *pop = &opcodeNamed("POP_TOP");
  for (auto entry = listing.begin(); entry != listing.end(); ++entry)
    if (entry->opcode->name == "LOAD_CONST" && entry->argument == shim) {
      entry -= entry[-1].opcode->op == Op::PushNull ? 1 : 0;
      while (std::exchange(entry->opcode, &opcodeNamed("NOP")) != pop)
        ++entry;
    }
  std::vector<unsigned> pads(listing.size());
  for (; listing.back().target >= 0; listing.resize(listing.size() - 2))
    pads[listing.back().target] = listing.end()[-2].offset;
  pads.insert(pads.end(), {listing.end()[-4].offset, listing.end()[-2].offset});
  listing.resize(listing.size() - 4);
  return pads;
}

/// Fills in the instructions and what goes with them, and their depths if those are wanted.
llvm::Error translate(Code &code, std::vector<int> *instructionDepths) {
  const RawCode &raw = code.raw;
  llvm::Expected<Listing> listing = disassemble(raw);
  if (!listing)
    return listing.takeError();
  const Conventions &conventions = conventionsOf(raw.version);
  dropStopIterationHandler(*listing);
  std::vector<unsigned> pads = raw.shim ? removeShim(*listing, *raw.shim) : std::vector<unsigned>();

  code.behaviour = conventions.behaviour;
  code.instructions.reserve(listing->size());
  std::vector<int> instructionOf;
  std::vector<int> depths;
  if (instructionDepths || llvm::any_of(*listing, [](const Entry &entry) {
        return entry.opcode->op == Op::Yield || entry.opcode->op == Op::ReturnGenerator;
      }))
    depths = stackDepths(*listing, code.raw);
  std::optional<size_t> firstPrefix;
  int keywordNames = -1;
  int line = code.raw.firstLine;
  for (auto [index, entry] : llvm::enumerate(*listing)) {
    instructionOf.push_back(int(code.instructions.size()));
    const Opcode &opcode = *entry.opcode;
    if (opcode.form == Form::Prefix || givesKeywords(*listing, index, conventions)) {
      firstPrefix = firstPrefix.value_or(index);
      if (opcode.form != Form::Prefix)
        keywordNames = int(entry.argument);
      continue;
    }
    if (opcode.name == "RESUME" && code.firstResumable == 0)
      code.firstResumable = code.instructions.size() + 1;
    line = entry.position.line >= 0 ? entry.position.line : line;
    size_t first = std::exchange(firstPrefix, {}).value_or(index);
    Instruction instruction{.op = opcode.op,
                            .argument = int(entry.argument),
                            .extra = std::exchange(keywordNames, -1),
                            .target = entry.target,
                            .handler = entry.handler.target,
                            .handlerDepth = entry.handler.depthAndLasti >> 1,
                            .handlerTakesOffset = (entry.handler.depthAndLasti & 1) != 0,
                            .fallsThrough = opcode.fallsThrough(),
                            .inputs = opcode.inputs,
                            .outputs = opcode.outputs,
                            .shortcut = opcode.shortcut,
                            .offset = (*listing)[first].offset,
                            .workOffset = entry.opcodeOffset,
                            .line = line,
                            .construct = opcode.construct};
    if (opcode.op == Op::CallUnpacked && conventions.keywordsHaveSlot)
      instruction.argument = int(std::exchange(instruction.extra, -1) < 0);
    if (opcode.op == Op::Send)
      instruction.extra = int(conventions.sendKeepsReceiver);
    if (opcode.op == Op::Yield || opcode.op == Op::ReturnGenerator)
      if (int depth = depths[index + 1]; depth > 0)
        code.resumePoints[code.instructions.size() + 1] = depth;
    if (opcode.op == Op::ForIter)
      instruction.target += int(conventions.skippedAfterLoop);
    // Newer versions ignore the argument and set the function's parts one at a time.
    if (opcode.op == Op::MakeFunction && conventions.functionPartsFollow)
      instruction.argument = 0;
    append(code.instructions, instruction, opcode, conventions);
    // What follows the first half of a pair has one value more or less.
    for (int depth = instructionDepths ? depths[first] : 0;
         instructionDepths && instructionDepths->size() < code.instructions.size();
         depth += depth < 0                    ? 0
                  : opcode.op == Op::LoadLocal ? 1
                                               : -1)
      instructionDepths->push_back(depth);
    if (!pads.empty())
      code.landingPads.resize(code.instructions.size(), pads[first]);
  }
  llvm::append_range(code.landingPads, llvm::ArrayRef(pads).take_back(2));

  for (Instruction &instruction : code.instructions) {
    if (instruction.target >= int(instructionOf.size()) ||
        (usesLocal(instruction.op) && unsigned(instruction.argument) >= code.raw.localCount))
      return llvm::createStringError("malformed bytecode: an argument is out of range");
    for (int *target : {&instruction.target, &instruction.handler})
      if (*target >= 0)
        *target = instructionOf[*target];
  }
  return llvm::Error::success();
}

} // namespace

llvm::Expected<Code> decode(RawCode raw) {
  Code code{.raw = std::move(raw)};
  if (code.raw.positions.empty())
    return llvm::createStringError("malformed bytecode: positions do not match the instructions");
  if (llvm::Error error = translate(code, nullptr))
    return error;
  analyse(code);
  return code;
}

llvm::Expected<Outline> outline(const RawCode &raw) {
  Code code{.raw = raw};
  std::vector<int> depths;
  if (llvm::Error error = translate(code, &depths))
    return error;
  return Outline{std::move(code.instructions), std::move(depths)};
}

} // namespace pvjit::bytecode
