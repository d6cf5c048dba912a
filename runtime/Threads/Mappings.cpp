#include "Mappings.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/MemoryBuffer.h"

namespace pvjit {
namespace {

/// Some bytes of a file, or of shared memory, which Linux lists as one.
struct Piece {
  llvm::StringRef device, inode;
  llvm::AddressRange offsets;
};

uint64_t hexadecimal(llvm::StringRef text) {
  uint64_t number = 0;
  text.getAsInteger(16, number);
  return number;
}

/// Each line of `maps` is BEGIN-END PERMISSIONS OFFSET DEVICE INODE PATH.
llvm::SmallVector<Piece> piecesOf(llvm::AddressRange range, llvm::StringRef maps) {
  llvm::SmallVector<Piece> pieces;
  for (llvm::StringRef line : llvm::split(maps, '\n')) {
    auto [low, high] = line.split(' ').first.split('-');
    uint64_t start = hexadecimal(low), begin = std::max(start, range.start()),
             end = std::min(hexadecimal(high), range.end());
    if (begin >= end)
      continue;
    llvm::SmallVector<llvm::StringRef> fields;
    line.split(fields, ' ', 5);
    // Private memory has no device. The inode of System V's may be 0.
    if (fields[3] == "00:00")
      continue;
    uint64_t offset = hexadecimal(fields[2]) + (begin - start);
    pieces.push_back({fields[3], fields[4], {offset, offset + (end - begin)}});
  }
  return pieces;
}

} // namespace

bool areMappedApart(llvm::AddressRange a, llvm::AddressRange b) {
  if (a.intersects(b))
    return false;
  auto maps = llvm::MemoryBuffer::getFileAsStream("/proc/self/maps");
  if (!maps)
    return false;
  llvm::SmallVector<Piece> others = piecesOf(b, (*maps)->getBuffer());
  return llvm::none_of(piecesOf(a, (*maps)->getBuffer()), [&](const Piece &own) {
    return llvm::any_of(others, [&](const Piece &other) {
      return own.device == other.device && own.inode == other.inode &&
             own.offsets.intersects(other.offsets);
    });
  });
}

} // namespace pvjit
