#include "CFunction.h"

#define XBYAK_NO_EXCEPTION
#include <xbyak/xbyak.h>

#include <cmath>

namespace pvjit {
namespace {

using namespace Xbyak::util;

std::vector<ValueType> typesOf(llvm::ArrayRef<DType> dtypes) {
  std::vector<ValueType> types;
  for (DType dtype : dtypes)
    types.push_back(typeOf(formOf(dtype)));
  return types;
}

/// The caller leaves a narrow argument's upper bits undefined.
void widen(Xbyak::CodeGenerator &code, DType dtype) {
  const DTypeInfo &info = infoOf(dtype);
  if (dtype == DType::Float32) {
    code.movd(xmm15, eax);
    code.cvtss2sd(xmm15, xmm15);
    code.movq(rax, xmm15);
  } else if (int spare = 64 - int(info.bits); spare != 0) {
    code.shl(rax, spare);
    info.category == Category::Signed ? code.sar(rax, spare) : code.shr(rax, spare);
  }
}

/// By the System V convention. `above` is how far up the stack the arguments there begin.
void storeArguments(Xbyak::CodeGenerator &code, llvm::ArrayRef<DType> dtypes, size_t above) {
  const Xbyak::Reg64 integers[] = {rdi, rsi, rdx, rcx, r8, r9};
  constexpr int floatRegisters = 8;
  size_t usedIntegers = 0;
  int usedFloats = 0;
  for (auto [index, dtype] : llvm::enumerate(dtypes)) {
    bool isFloat = infoOf(dtype).category == Category::Float;
    if (dtype == DType::Float64 && usedFloats < floatRegisters) {
      code.movsd(qword[rsp + (index * sizeof(Word))], Xbyak::Xmm(usedFloats++));
      continue;
    }
    if (isFloat && usedFloats < floatRegisters)
      code.movq(rax, Xbyak::Xmm(usedFloats++));
    else if (!isFloat && usedIntegers < std::size(integers))
      code.mov(rax, integers[usedIntegers++]);
    else
      code.mov(rax, qword[rsp + std::exchange(above, above + sizeof(Word))]);
    widen(code, dtype);
    code.mov(qword[rsp + (index * sizeof(Word))], rax);
  }
}

} // namespace

CFunction::CFunction(PyObject *jitted, llvm::ArrayRef<DType> parameters,
                     std::optional<DType> result)
    : function(jitted, typesOf(parameters)), result(result), jitted(jitted),
      thunk(std::make_unique<Xbyak::CodeGenerator>(Xbyak::DEFAULT_MAX_CODE_SIZE,
                                                   Xbyak::DontSetProtectRWE)) {
  // With the return address, this keeps the stack aligned.
  auto room =
      uint32_t(llvm::alignTo((parameters.size() + TypedFunction::spareWords) * sizeof(Word), 16) +
               sizeof(Word));
  Xbyak::CodeGenerator &code = *thunk;
  code.sub(rsp, room);
  storeArguments(code, parameters, room + sizeof(Word));
  auto pass = [&](const void *self, auto *callee) {
    code.mov(rdi, reinterpret_cast<uintptr_t>(self));
    code.mov(rsi, rsp);
    code.mov(rax, reinterpret_cast<uintptr_t>(callee));
    code.call(rax);
  };
  Xbyak::Label done;
  if (result == DType::Float64) {
    pass(&function, TypedFunction::tryForDouble);
    code.test(rax, rax);
    code.jnz(done);
  }
  pass(this, call);
  code.L(done);
  code.mov(rax, qword[rsp]);
  code.movsd(xmm0, qword[rsp]);
  if (result == DType::Float32)
    code.cvtsd2ss(xmm0, xmm0);
  code.add(rsp, room);
  code.ret();
  if (Xbyak::GetError() != 0 || !code.setProtectModeRE(/*throwException=*/false))
    thunk.reset();
  Xbyak::ClearError();
}

CFunction::~CFunction() {
  if (thunk)
    thunk->setProtectModeRW(/*throwException=*/false);
}

const void *CFunction::address() const { return thunk ? thunk->getCode() : nullptr; }

void CFunction::call(CFunction *self, Word *words) {
  self->function.callFor(self->result, words, [&] {
    PyErr_WriteUnraisable(self->jitted);
    words[0] =
        self->result && formOf(*self->result) == Form::Float ? std::bit_cast<Word>(double(NAN)) : 0;
  });
}

} // namespace pvjit
