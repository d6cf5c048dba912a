// Items of lists, tuples, dicts and strings, and loops over them.
#include "Emitter.h"

#include "Baseline/Quiet.h"
#include "Stubs.h"

#include "pvjit/Runtime/Helpers/Primitives.h"

namespace pvjit::baseline {

using namespace Xbyak::util;
using enum Condition;

namespace {

constexpr size_t sizeOffset = offsetof(PyVarObject, ob_size);
constexpr unsigned quietKeys = Ints | BigInt | Float | Str | Tuple | Bool | NoneSeen | Other;

bool isObject(const Operand &operand) {
  return operand.form == Operand::Owned || operand.form == Operand::Borrowed;
}

bool hasIndex(Emitter &emitter) {
  const Operand &index = emitter.stack.at(0);
  return isObject(emitter.stack.at(1)) &&
         (index.form == Operand::Int ||
          (isObject(index) && emitter.step->hasOnly(1, SmallInt | Negative)));
}

/// The items of the list or tuple, whose address it may load into `scratch`.
Xbyak::RegExp itemsOf(Assembler &code, const Reg64 &sequence, unsigned kind, const Reg64 &scratch) {
  if (kind == Tuple)
    return sequence + offsetof(PyTupleObject, ob_item);
  code.mov(scratch, code.at(sequence, offsetof(PyListObject, ob_item)));
  return scratch;
}

/// Leaves the index on top in rsi, counted from the start, and gives the sequence below it.
Reg64 checkIndex(Emitter &emitter, PyTypeObject *type) {
  static_assert(offsetof(PyASCIIObject, length) == sizeOffset);
  Assembler &code = emitter.code;
  loadInt(emitter, rsi, emitter.stack.at(0), SmallInt);
  Reg64 sequence = emitter.expectClass(emitter.stack.at(1), type, rdi);
  if ((emitter.step->seen[1] & Negative) != 0) {
    code.test(rsi, rsi);
    code.unless(NotSign, [&] { code.add(rsi, code.at(sequence, sizeOffset)); });
  }
  code.cmp(rsi, code.at(sequence, sizeOffset));
  emitter.exitIf(AboveOrEqual);
  return sequence;
}

/// The place of the item that the top two operands name.
Address findItem(Emitter &emitter, unsigned kind) {
  Reg64 sequence = checkIndex(emitter, kind == List ? &PyList_Type : &PyTuple_Type);
  return emitter.code
      .qword[itemsOf(emitter.code, sequence, kind, rdi) + (rsi * sizeof(PyObject *))];
}

/// Leaves a reference to it in rax.
void readCharacter(Emitter &emitter) {
  Assembler &code = emitter.code;
  Reg64 text = checkIndex(emitter, &PyUnicode_Type);
  PyASCIIObject model{};
  model.state.ascii = model.state.compact = 1;
  Label done = code.newLabel();
  code.mov(eax, code.dword[text + offsetof(PyASCIIObject, state)]);
  code.not_(eax);
  code.test(eax, cpython::fieldAt<uint32_t>(&model, offsetof(PyASCIIObject, state)));
  code.jump(NotEqual, code.later([&code, text, done] {
    code.mov(rdi, text);
    code.invoke(pvjitStrItem);
    code.jump(Always, done);
  }));
  code.movzx(ecx, code.byte[text + rsi + sizeof(PyASCIIObject)]);
  code.load(rax, static_cast<const void *>(pvjitCharacters));
  code.mov(rax, code.qword[rax + (rcx * sizeof(PyObject *))]);
  code.retain(rax);
  code.bind(done);
}

/// Leaves the next item of the iterator at rdi in rax, or jumps to `slow`.
void takeNext(Assembler &code, unsigned kind, Label slow) {
  using cpython::RangeIterator, cpython::SequenceIterator;
  code.compareClass(rdi, kind == List    ? &PyListIter_Type
                         : kind == Tuple ? &PyTupleIter_Type
                                         : &PyRangeIter_Type);
  code.jump(NotEqual, slow);
  if (kind != Range) {
    code.mov(rdx, code.at(rdi, offsetof(SequenceIterator, sequence)));
    code.test(rdx, rdx);
    code.jump(Equal, slow);
    code.mov(rax, code.at(rdi, offsetof(SequenceIterator, index)));
    code.cmp(rax, code.at(rdx, sizeOffset));
    code.jump(AboveOrEqual, slow);
    code.inc(code.at(rdi, offsetof(SequenceIterator, index)));
    code.mov(rax, code.qword[itemsOf(code, rdx, kind, rdx) + (rax * sizeof(PyObject *))]);
    return code.retain(rax);
  }
  Address start = code.at(rdi, offsetof(RangeIterator, start)),
          stride = code.at(rdi, offsetof(RangeIterator, step)),
          length = code.at(rdi, offsetof(RangeIterator, length));
  if (cpython::rangesCountDown) {
    code.cmp(length, 0);
    code.jump(LessOrEqual, slow);
    code.dec(length);
    code.mov(rax, start);
    code.mov(rdx, stride);
    return code.add(start, rdx);
  }
  Address index = code.at(rdi, sizeof(PyObject));
  code.mov(rax, index);
  code.cmp(rax, length);
  code.jump(GreaterOrEqual, slow);
  code.inc(index);
  code.imul(rax, stride);
  code.add(rax, start);
}

} // namespace

bool emitGetItem(Emitter &emitter) {
  Assembler &code = emitter.code;
  unsigned kind = emitter.step->seen[0];
  Operand::Form form = Operand::Borrowed;
  if ((kind == List || kind == Tuple) && hasIndex(emitter)) {
    code.mov(rax, findItem(emitter, kind));
  } else if (kind == Bytes && hasIndex(emitter)) {
    code.movzx(
        eax,
        code.byte[checkIndex(emitter, &PyBytes_Type) + rsi + offsetof(PyBytesObject, ob_sval)]);
    form = Operand::Int;
  } else if (kind == Str && hasIndex(emitter)) {
    readCharacter(emitter);
    form = Operand::Owned;
  } else if (kind == Dict && emitter.step->hasOnly(1, quietKeys)) {
    passObjects(emitter, 2);
    code.invoke(quiet::dictItem);
  } else {
    return false;
  }
  if (kind == Dict) {
    code.test(rax, rax);
    emitter.exitIf(Equal);
  }
  emitter.stack.replace(2, form);
  return true;
}

bool emitSetItem(Emitter &emitter) {
  if (emitter.step->seen[0] != List || !hasIndex(emitter))
    return false;
  prepareToStore(emitter, emitter.stack.at(2));
  emitter.code.lea(rdi, findItem(emitter, List));
  storeAtAddress(emitter, emitter.stack.at(2), 3);
  return true;
}

bool emitContains(Emitter &emitter) {
  const Step &step = *emitter.step;
  bool isTable = step.hasOnly(1, Dict | Set);
  if (!step.hasOnly(1, Dict | Set | Str | List | Tuple) ||
      !step.hasOnly(0, isTable ? quietKeys : Ints | Str | NoneSeen | Other))
    return false;
  passObjects(emitter, 2);
  emitter.code.xchg(rdi, rsi);
  emitter.code.invoke(quiet::contains);
  emitter.code.test(rax, rax);
  emitter.exitIf(Sign);
  emitter.stack.replaceByCondition(2, step.argument == 0 ? NotEqual : Equal);
  return true;
}

bool emitUnpack(Emitter &emitter) {
  Assembler &code = emitter.code;
  Operands &stack = emitter.stack;
  unsigned kind = emitter.step->seen[0], count = emitter.step->argument;
  if ((kind != List && kind != Tuple) || !isObject(stack.at(0)))
    return false;
  Reg64 sequence =
      emitter.expectClass(stack.at(0), kind == List ? &PyList_Type : &PyTuple_Type, rdi);
  code.cmp(code.at(sequence, sizeOffset), count);
  emitter.exitIf(NotEqual);
  bool isOwned = stack.ownsAny(1);
  stack.pop();
  Xbyak::RegExp items = itemsOf(code, sequence, kind, rdx);
  for (unsigned index = count; index-- > 0;) {
    code.mov(rax, code.qword[items + (index * sizeof(PyObject *))]);
    code.retain(rax);
    code.mov(code.slot(stack.push({.isObject = true}).height), rax);
  }
  if (isOwned) {
    stack.protect();
    code.mov(rdi, sequence);
    stack.release();
  }
  return true;
}

bool emitListAppend(Emitter &emitter) {
  Assembler &code = emitter.code;
  Operands &stack = emitter.stack;
  stack.own(stack.at(0));
  stack.move(rdi, stack.at(emitter.step->argument));
  stack.move(rsi, stack.at(0));
  Label done = code.newLabel();
  code.mov(rax, code.at(rdi, sizeOffset));
  code.cmp(rax, code.at(rdi, offsetof(PyListObject, allocated)));
  code.jump(GreaterOrEqual, code.later([&code, done, exit = emitter.exit()] {
    code.invoke(quiet::growAndAppend);
    code.test(al, al);
    code.jump(Equal, exit);
    code.jump(Always, done);
  }));
  code.inc(code.at(rdi, sizeOffset));
  code.mov(code.qword[itemsOf(code, rdi, List, rdi) + (rax * sizeof(PyObject *))], rsi);
  code.bind(done);
  stack.pop();
  return true;
}

void emitNext(Emitter &emitter) {
  Assembler &code = emitter.code;
  Operands &stack = emitter.stack;
  Step &step = *emitter.step;
  unsigned kind = step.isGeneric ? Other : step.seen[0];
  stack.settleAll();
  Label slow = code.newLabel(), taken = code.newLabel();
  bool isInline = kind == List || kind == Tuple || kind == Range;
  Label miss = kind == Range ? emitter.exit() : Label();
  if (isInline) {
    stack.move(rdi, stack.at(cpython::iteratorSlots - 1));
    takeNext(code, kind, slow);
    code.jump(Always, taken);
    code.bind(slow);
  }
  if (kind == Range) {
    code.compareClass(rdi, &PyRangeIter_Type);
    code.jump(NotEqual, miss);
  }
  emitter.invokeHandler();
  llvm::SmallVector<Operand, 2> iterator(stack.all().take_back(cpython::iteratorSlots));
  stack.pop(cpython::iteratorSlots);
  code.compare(rax, pvjitExhausted);
  emitter.jumpToTarget(Equal);
  for (const Operand &slot : iterator)
    stack.push(slot);
  if (!isInline)
    return emitter.takeResult(/*hasResult=*/true);
  code.test(rax, rax);
  code.jump(Equal, stubs.failed);
  code.bind(taken);
  stack.forgetPosition();
  stack.mayBeRetired = true;
  stack.pushFrom(rax, kind == Range ? Operand::Int : Operand::Owned);
}

} // namespace pvjit::baseline
