#include "Listing.h"

#include "llvm/ADT/STLExtras.h"

namespace pvjit::bytecode {
namespace {

llvm::Error malformed(const char *what) {
  return llvm::createStringError("malformed bytecode: %s", what);
}

int entryAt(const Listing &listing, int64_t offset) {
  auto found = llvm::partition_point(listing, [&](const Entry &e) { return e.offset < offset; });
  return found != listing.end() && found->offset == offset ? int(found - listing.begin()) : -1;
}

/// Six bits a byte, most significant first.
int64_t takeVarint(llvm::StringRef &table) {
  uint32_t value = 0;
  bool more = true;
  while (more && !table.empty()) {
    value = (value << 6) | (table.front() & 63);
    more = (table.front() & 64) != 0;
    table = table.drop_front();
  }
  return value;
}

llvm::Error readHandlers(llvm::StringRef table, Listing &listing) {
  while (!table.empty()) {
    int64_t begin = 2 * takeVarint(table);
    int64_t end = begin + (2 * takeVarint(table));
    Handler handler{entryAt(listing, 2 * takeVarint(table))};
    handler.depthAndLasti = takeVarint(table);
    if (handler.target < 0)
      return malformed("a handler is not at an instruction");
    auto entry =
        llvm::partition_point(listing, [&](const Entry &e) { return e.opcodeOffset < begin; });
    for (; entry != listing.end() && entry->opcodeOffset < end; ++entry)
      entry->handler = handler;
  }
  return llvm::Error::success();
}

} // namespace

llvm::Expected<Listing> disassemble(const RawCode &raw) {
  if (raw.version < oldestVersion || raw.version > newestVersion)
    return llvm::createStringError("CPython 3.%d is not supported", raw.version);
  if (raw.bytes.empty() || (!raw.positions.empty() && raw.positions.size() * 2 != raw.bytes.size()))
    return malformed("positions do not match the instructions");

  static const Opcode *const extendedArgument = &opcodeNamed("EXTENDED_ARG");
  Listing listing;
  std::vector<int64_t> targetOffsets;
  listing.reserve(raw.bytes.size() / 4);
  Entry entry;
  for (unsigned offset = 0; offset < raw.bytes.size();) {
    entry.opcode = findOpcode(raw.version, raw.bytes[offset]);
    if (!entry.opcode)
      return malformed("unknown opcode");
    entry.argument = (entry.argument << 8) | uint8_t(raw.bytes[offset + 1]);
    entry.opcodeOffset = offset;
    entry.position = raw.positions.empty() ? Position() : raw.positions[offset / 2];
    offset += 2 + (2 * entry.opcode->caches[raw.version - oldestVersion]);
    if (entry.opcode == extendedArgument)
      continue;
    int64_t distance = 2 * int64_t(entry.argument);
    targetOffsets.push_back(offset + (entry.opcode->jumpsBackward() ? -distance : distance));
    listing.push_back(entry);
    entry = {.offset = offset};
  }
  if (listing.empty() || listing.back().opcode->fallsThrough())
    return malformed("the code runs off its end");

  for (auto [jump, targetOffset] : llvm::zip(listing, targetOffsets)) {
    if (!jump.opcode->jumps())
      continue;
    jump.target = entryAt(listing, targetOffset);
    if (jump.target < 0)
      return malformed("a jump does not land on an instruction");
  }
  if (llvm::Error error = readHandlers(raw.exceptionTable, listing))
    return error;
  return listing;
}

std::vector<int> stackDepths(const Listing &listing, const RawCode &raw) {
  std::vector<int> depths(listing.size(), -1);
  std::vector<std::pair<int, int64_t>> pending = {{0, 0}};
  while (!pending.empty()) {
    auto [index, depth] = pending.back();
    pending.pop_back();
    if (depths[index] >= 0)
      continue;
    // Only malformed code is out of this range.
    depths[index] = int(std::clamp<int64_t>(depth, 0, INT_MAX));
    const Entry &entry = listing[index];
    int number = entry.opcode->number[raw.version - oldestVersion];
    // A generator starts with the value that it is sent.
    if (entry.opcode->op == Op::ReturnGenerator)
      pending.emplace_back(index + 1, depth + 1);
    else if (entry.opcode->fallsThrough())
      pending.emplace_back(index + 1, depth + raw.stackEffect(number, int(entry.argument), 0));
    if (entry.opcode->jumps())
      pending.emplace_back(entry.target, depth + raw.stackEffect(number, int(entry.argument), 1));
    if (unsigned packed = entry.handler.depthAndLasti; entry.handler.target >= 0)
      pending.emplace_back(entry.handler.target, (packed >> 1) + (packed & 1) + 1);
  }
  return depths;
}

} // namespace pvjit::bytecode
