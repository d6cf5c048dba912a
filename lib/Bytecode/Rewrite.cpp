#include "pvjit/Bytecode/Rewrite.h"

#include "Listing.h"

#include "llvm/ADT/STLExtras.h"

namespace pvjit::bytecode {
namespace {

class Writer {
public:
  explicit Writer(const RawCode &raw) : raw(raw) {}

  Entry &add(llvm::StringRef name, unsigned argument = 0) {
    return listing.emplace_back(
        Entry{.opcode = &opcodeNamed(name), .argument = argument, .position = position});
  }

  void askHook(unsigned hook) {
    add("LOAD_CONST", hook);
    add("UNARY_NEGATIVE");
    add("COPY", 1);
    add("LOAD_CONST", hook);
    add("IS_OP");
    add(has("POP_JUMP_IF_TRUE") ? "POP_JUMP_IF_TRUE" : "POP_JUMP_FORWARD_IF_TRUE").target =
        next() + 2;
    add("RETURN_VALUE");
    add("POP_TOP");
  }

  void callShim(unsigned shim, Handler handler) {
    size_t first = listing.size();
    add("LOAD_CONST", shim);
    add("PUSH_NULL");
    if (conventionsOf(raw.version).nullSlot == NullSlot::Below)
      std::swap(listing[first], listing.back());
    if (has("PRECALL"))
      add("PRECALL");
    add("CALL");
    add("POP_TOP");
    for (Entry &entry : llvm::drop_begin(listing, first))
      entry.handler = handler;
  }

  /// Appends the entries, letting `before` put more in front of each. Jumps go to those. Returns
  /// where each entry itself went.
  std::vector<int> copy(const Listing &original, llvm::function_ref<void(size_t)> before) {
    std::vector<int> starts, places;
    for (auto [index, entry] : llvm::enumerate(original)) {
      starts.push_back(next());
      position = entry.position;
      before(index);
      places.push_back(next());
      listing.push_back(entry);
    }
    for (int place : places)
      if (int &target = listing[place].target; target >= 0)
        target = starts[target];
    for (Entry &entry : llvm::drop_begin(listing, starts.front()))
      if (entry.handler.target >= 0)
        entry.handler.target = starts[entry.handler.target];
    return places;
  }

  Assembled finish() const { return assemble(listing, raw.version, raw.firstLine); }

  Position position;

private:
  int next() const { return int(listing.size()); }
  bool has(llvm::StringRef name) const {
    return opcodeNamed(name).number[raw.version - oldestVersion] != 0;
  }

  const RawCode &raw;
  Listing listing;
};

size_t entryAt(const Listing &listing, unsigned offset) {
  return llvm::partition_point(listing, [&](const Entry &e) { return e.opcodeOffset < offset; }) -
         listing.begin();
}

Rewritten toRewritten(const Assembled &assembled) {
  return {assembled.bytes, assembled.exceptionTable, assembled.lineTable};
}

/// A frame is invisible until it has reached its first RESUME.
Rewritten finishUnseen(Writer &writer) {
  writer.add("RETURN_VALUE");
  writer.add("RESUME");
  writer.add("RERAISE");
  return toRewritten(writer.finish());
}

} // namespace

llvm::Expected<Rewritten> writeTrampoline(const RawCode &raw, unsigned hook) {
  llvm::Expected<Listing> original = disassemble(raw);
  if (!original)
    return original.takeError();
  Writer writer(raw);
  writer.askHook(hook);
  writer.copy(*original, [](size_t) {});
  return toRewritten(writer.finish());
}

Rewritten writeHookOnly(const RawCode &raw, unsigned hook) {
  Writer writer(raw);
  writer.position.line = raw.firstLine;
  writer.add("LOAD_CONST", hook);
  writer.add("UNARY_NEGATIVE");
  return finishUnseen(writer);
}

llvm::Expected<Rewritten> writeGeneratorTrampoline(const RawCode &raw, unsigned shim) {
  llvm::Expected<Listing> original = disassemble(raw);
  if (!original)
    return original.takeError();
  Writer writer(raw);
  bool isMade = false;
  std::vector<int> places = writer.copy(*original, [&](size_t index) {
    const Entry *last = index > 0 ? &(*original)[index - 1] : nullptr;
    isMade |= last && last->opcode->op == Op::ReturnGenerator;
    if (!isMade || last->opcode->name != "RESUME")
      return;
    writer.position = last->position;
    writer.callShim(shim, last->handler);
  });
  writer.position = {};
  // In the order that Code::landingPads describes. Each first drops what the shim returned.
  for (llvm::StringRef ending : {"RETURN_VALUE", "RERAISE"}) {
    writer.add("POP_TOP");
    writer.add(ending);
  }
  for (int place : places) {
    writer.add("POP_TOP");
    writer.add("JUMP_BACKWARD_NO_INTERRUPT").target = place;
  }
  return toRewritten(writer.finish());
}

llvm::Expected<Rewritten> writeResumeCode(const Code &code, llvm::ArrayRef<unsigned> stops,
                                          unsigned firstHook) {
  llvm::Expected<Listing> original = disassemble(code.raw);
  if (!original)
    return original.takeError();
  std::map<size_t, unsigned> hooks;
  for (auto [number, stop] : llvm::enumerate(stops))
    hooks[entryAt(*original, code.instructions[stop].offset)] = firstHook + number;
  Writer writer(code.raw);
  writer.copy(*original, [](size_t) {});
  std::vector<int> places = writer.copy(*original, [&](size_t index) {
    if (auto hook = hooks.find(index); hook != hooks.end())
      writer.askHook(hook->second);
  });
  Assembled assembled = writer.finish();
  Rewritten result = toRewritten(assembled);
  for (const Instruction &instruction : code.instructions)
    result.offsets.push_back(assembled.offsets[places[entryAt(*original, instruction.offset)]]);
  return result;
}

llvm::Expected<Rewritten> writeStep(const Code &code, unsigned instruction) {
  llvm::Expected<Listing> original = disassemble(code.raw);
  if (!original)
    return original.takeError();
  const Instruction &step = code.instructions[instruction];
  const Entry &entry = (*original)[entryAt(*original, step.workOffset)];
  Writer writer(code.raw);
  writer.position = entry.position;
  writer.add(entry.opcode->name, entry.argument).opcode = entry.opcode;
  writer.add("BUILD_TUPLE", step.outputs);
  return finishUnseen(writer);
}

} // namespace pvjit::bytecode
