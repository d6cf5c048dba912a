// Any bytes either decode or give an error, and so does rewriting what decodes.
#include "Bytecode/Listing.h"

#include "pvjit/Bytecode/Rewrite.h"

#include <fuzzer/FuzzedDataProvider.h>

using namespace pvjit::bytecode;

// NOLINTNEXTLINE(readability-identifier-naming)
extern "C" int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
  FuzzedDataProvider input(data, size);
  RawCode raw{.version = input.ConsumeIntegralInRange(oldestVersion, newestVersion),
              .localCount = input.ConsumeIntegralInRange(0U, 20U),
              .stackEffect = [](int opcode, int argument, int jump) {
                return int((unsigned(opcode) + argument + jump) % 4) - 1;
              }};
  raw.exceptionTable = input.ConsumeBytesAsString(input.ConsumeIntegralInRange(0, 24));
  unsigned chosen = input.ConsumeIntegral<uint8_t>();
  raw.bytes = input.ConsumeRemainingBytesAsString();
  raw.positions.resize(raw.bytes.size() / 2);
  std::optional<Code> code = llvm::expectedToOptional(decode(std::move(raw)));
  if (!code)
    return 0;
  for (auto [index, instruction] : llvm::enumerate(code->instructions)) {
    leadsToRaise(*code, index);
    if (instruction.op == Op::GetIter && code->startsLoopAfter(index))
      code->yieldsInLoopAfter(index);
  }
  chosen %= code->instructions.size();
  llvm::consumeError(writeResumeCode(*code, chosen, 0).takeError());
  llvm::consumeError(writeStep(*code, chosen).takeError());
  llvm::consumeError(writeTrampoline(code->raw, 0).takeError());
  llvm::consumeError(writeGeneratorTrampoline(code->raw, 0).takeError());
  return 0;
}
