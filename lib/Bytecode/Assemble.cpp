#include "Listing.h"

#include "llvm/ADT/STLExtras.h"

namespace pvjit::bytecode {
namespace {

struct Placement {
  /// In two-byte units.
  unsigned start = 0;
  unsigned prefixes = 0;
  unsigned caches = 0;
  unsigned argument = 0;

  unsigned size() const { return prefixes + 1 + caches; }
  unsigned end() const { return start + size(); }
};

/// A longer jump needs a prefix, which lengthens other jumps, so this repeats until nothing grows.
std::vector<Placement> place(const Listing &listing, int version) {
  std::vector<Placement> placements;
  for (const Entry &entry : listing)
    placements.push_back({.prefixes = (entry.opcodeOffset - entry.offset) / 2,
                          .caches = entry.opcode->caches[version - oldestVersion],
                          .argument = entry.argument});
  for (bool grew = true; grew;) {
    grew = false;
    unsigned next = 0;
    for (Placement &placement : placements) {
      placement.start = next;
      next = placement.end();
    }
    for (auto [entry, placement] : llvm::zip(listing, placements)) {
      if (entry.opcode->jumps()) {
        unsigned target = placements[entry.target].start;
        placement.argument =
            entry.opcode->jumpsBackward() ? placement.end() - target : target - placement.end();
      }
      while (uint64_t(placement.argument) >> (8 * (placement.prefixes + 1)) != 0) {
        ++placement.prefixes;
        grew = true;
      }
    }
  }
  return placements;
}

void appendHandlerVarint(std::string &table, unsigned value, uint8_t firstByteMark = 0) {
  int shift = 0;
  while (uint64_t(value) >> (shift + 6) != 0)
    shift += 6;
  for (; shift >= 0; shift -= 6, firstByteMark = 0)
    table += char(((value >> shift) & 63) | (shift != 0 ? 64 : 0) | firstByteMark);
}

std::string writeExceptionTable(const Listing &listing, llvm::ArrayRef<Placement> placements) {
  std::string table;
  for (size_t first = 0, last = 0; first < listing.size(); first = ++last) {
    Handler handler = listing[first].handler;
    while (last + 1 < listing.size() && listing[last + 1].handler == handler)
      ++last;
    if (handler.target < 0)
      continue;
    appendHandlerVarint(table, placements[first].start, 128);
    appendHandlerVarint(table, placements[last].end() - placements[first].start);
    appendHandlerVarint(table, placements[handler.target].start);
    appendHandlerVarint(table, handler.depthAndLasti);
  }
  return table;
}

void appendLineVarint(std::string &table, unsigned value) {
  for (; value >= 64; value >>= 6)
    table += char(64 | (value & 63));
  table += char(value);
}

/// Uses only the table's long form, which can hold any position.
std::string writeLineTable(const Listing &listing, llvm::ArrayRef<Placement> placements, int line) {
  constexpr unsigned longForm = 14, noLocation = 15, unitsPerEntry = 8;
  std::string table;
  for (auto [entry, placement] : llvm::zip(listing, placements)) {
    const Position &position = entry.position;
    for (unsigned left = placement.size(); left > 0;) {
      unsigned units = std::min(left, unitsPerEntry);
      left -= units;
      table += char(128 | ((position.line < 0 ? noLocation : longForm) << 3) | (units - 1));
      if (position.line < 0)
        continue;
      int delta = position.line - std::exchange(line, position.line);
      appendLineVarint(table, delta < 0 ? (-delta << 1) | 1 : delta << 1);
      appendLineVarint(table, std::max(position.endLine - position.line, 0));
      appendLineVarint(table, position.column + 1);
      appendLineVarint(table, position.endColumn + 1);
    }
  }
  return table;
}

} // namespace

Assembled assemble(const Listing &listing, int version, int firstLine) {
  std::vector<Placement> placements = place(listing, version);
  unsigned column = version - oldestVersion;
  uint8_t extendedArgument = opcodeNamed("EXTENDED_ARG").number[column];
  std::string bytes;
  std::vector<unsigned> offsets;
  for (auto [entry, placement] : llvm::zip(listing, placements)) {
    offsets.push_back(bytes.size());
    for (unsigned prefix = placement.prefixes; prefix > 0; --prefix)
      bytes += {char(extendedArgument), char(placement.argument >> (8 * prefix))};
    bytes += {char(entry.opcode->number[column]), char(placement.argument)};
    bytes.append(size_t(2) * placement.caches, '\0');
  }
  return {bytes, writeExceptionTable(listing, placements),
          writeLineTable(listing, placements, firstLine), offsets};
}

} // namespace pvjit::bytecode
