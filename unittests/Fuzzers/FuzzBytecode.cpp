// Any bytes either decode or give an error, and what decodes can be resumed anywhere.
#include "Bytecode/Listing.h"

#include "pvjit/Bytecode/Resume.h"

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
  ResumeRequest request{.instruction = input.ConsumeIntegral<uint8_t>(),
                        .raising = input.ConsumeBool(),
                        .present = std::vector<bool>(raw.localCount + 2, input.ConsumeBool()),
                        .stops = {input.ConsumeIntegral<uint8_t>()}};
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
  request.instruction %= code->instructions.size();
  request.stops.front() %= code->instructions.size();
  llvm::cantFail(writeResumeCode(*code, request));
  return 0;
}
