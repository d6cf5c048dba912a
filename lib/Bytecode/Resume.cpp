#include "pvjit/Bytecode/Resume.h"

#include "Listing.h"

#include "llvm/ADT/STLExtras.h"

#include <map>

namespace pvjit::bytecode {
namespace {

class ResumeWriter {
public:
  ResumeWriter(const Code &code, const ResumeRequest &request, Listing original)
      : code(code), request(request), original(std::move(original)) {}

  Listing write() {
    const Instruction &start = code.instructions[request.instruction];
    position = original[entryAt(start.workOffset)].position;
    restoreFrame();
    if (request.isStep) {
      const Entry &entry = original[entryAt(start.workOffset)];
      listing.push_back({.opcode = entry.opcode, .argument = entry.argument, .position = position});
      add("BUILD_TUPLE", start.outputs);
      add("RETURN_VALUE");
      return std::move(listing);
    }
    size_t lastOfPrologue = listing.size() - 1;
    if (request.raising)
      raisePending(original[entryAt(start.workOffset)].handler);
    else
      add("JUMP_FORWARD", 0);
    std::vector<int> bodyIndex = copyBody();
    // The first instruction runs even if it is a stop, or the call would make no progress.
    if (!request.raising)
      listing[lastOfPrologue + 1].target = bodyIndex[entryAt(start.offset)];
    return std::move(listing);
  }

private:
  Entry &add(llvm::StringRef name, unsigned argument = 0) {
    return listing.emplace_back(
        Entry{.opcode = &opcodeNamed(name), .argument = argument, .position = position});
  }

  size_t entryAt(unsigned offset) const {
    return llvm::partition_point(original,
                                 [&](const Entry &e) { return e.opcodeOffset < offset; }) -
           original.begin();
  }

  void restoreFrame() {
    // As after `yield from`, which takes no signal: no handler of the function covers the prologue.
    // The other kind keeps a generator expression's frame hidden while it takes its iterator.
    bool isHidden = code.precedesGenerator(request.instruction) &&
                    code.instructions[request.instruction].op == Op::GetIter;
    add("RESUME", isHidden ? 4 : 2);
    add("LOAD_CONST", request.constantCount);
    add("UNARY_NEGATIVE");
    add("UNPACK_SEQUENCE", llvm::count(request.present, true));
    // The stack's values are lowest, so the locals come off first, and then the NULLs go in.
    for (unsigned local = code.raw.localCount; local-- > 0;)
      if (request.present[local])
        add("STORE_FAST", local);
    // The first local may hold the placeholder with which the code was called.
    if (code.raw.localCount > 0 && !request.present[0]) {
      add("PUSH_NULL");
      add("STORE_FAST", 0);
    }
    unsigned above =
        std::count(request.present.begin() + code.raw.localCount, request.present.end(), true);
    for (size_t slot = code.raw.localCount; slot < request.present.size(); ++slot) {
      if (request.present[slot]) {
        --above;
        continue;
      }
      add("PUSH_NULL");
      for (unsigned distance = above + 1; distance > 1; --distance)
        add("SWAP", distance);
    }
  }

  void raisePending(Handler handler) {
    add("LOAD_CONST", request.constantCount + 1);
    add("UNARY_NEGATIVE").handler = handler;
    add("RETURN_VALUE");
  }

  /// Returns where each original entry went.
  std::vector<int> copyBody() {
    std::map<size_t, unsigned> stopConstants;
    for (auto [number, stop] : llvm::enumerate(request.stops))
      stopConstants[entryAt(code.instructions[stop].offset)] = request.constantCount + 2 + number;

    std::vector<int> jumpIndex, bodyIndex;
    for (auto [index, entry] : llvm::enumerate(original)) {
      jumpIndex.push_back(int(listing.size()));
      if (auto stop = stopConstants.find(index); stop != stopConstants.end()) {
        position = entry.position;
        add("LOAD_CONST", stop->second);
        add("UNARY_NEGATIVE");
        add("RETURN_VALUE");
      }
      bodyIndex.push_back(int(listing.size()));
      listing.push_back(entry);
    }
    for (Entry &entry : listing)
      for (int *target : {&entry.target, &entry.handler.target})
        if (*target >= 0)
          *target = jumpIndex[*target];
    return bodyIndex;
  }

  const Code &code;
  const ResumeRequest &request;
  Listing original;
  Listing listing;
  Position position;
};

} // namespace

llvm::Expected<ResumeCode> writeResumeCode(const Code &code, const ResumeRequest &request) {
  llvm::Expected<Listing> original = disassemble(code.raw);
  if (!original)
    return original.takeError();
  Assembled assembled = assemble(ResumeWriter(code, request, std::move(*original)).write(),
                                 code.raw.version, code.raw.firstLine);
  return ResumeCode{assembled.bytes, assembled.exceptionTable, assembled.lineTable,
                    code.raw.localCount + 2};
}

} // namespace pvjit::bytecode
