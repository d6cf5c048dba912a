#include "Frontend/Arrays/Arrays.h"
#include "Frontend/Builder/Boxing.h"
#include "Frontend/Builder/Composites.h"
#include "Frontend/Builder/RuntimeCalls.h"
#include "Frontend/Numbers/Numbers.h"
#include "Objects.h"

#include <numeric>

namespace pvjit::frontend {
namespace {

IntBound magnitudeOf(IntBound bound) { return {bound.signedBits() - 1, false}; }

IntBound rangeItemBound(Value start, Value stop, int64_t step) {
  IntBound first = py::boundOf(start.getType()), last = py::boundOf(stop.getType());
  if (step > 0 && !first.isSigned)
    return py::join(first, magnitudeOf(last));
  if (step < 0 && (!last.isSigned || py::constantInt64(stop) == -1))
    return py::join({1, false}, magnitudeOf(first));
  return py::join(first, last);
}

Value rangeStep(Emitter &emitter, Value range) {
  int64_t step = cast<py::LazyType>(range.getType()).getDetail();
  return step != 0 ? emitter.ir().integer(step) : fieldOf(emitter, range, 2);
}

Value rangeLength(Emitter &emitter, Value range) {
  Value start = fieldOf(emitter, range, 0), stop = fieldOf(emitter, range, 1);
  Value step = rangeStep(emitter, range);
  if (py::constantInt64(step) == 1 && py::constantInt64(start) == 0 &&
      !py::boundOf(stop.getType()).isSigned)
    return stop;
  IntBound span{py::join(py::boundOf(start.getType()), py::boundOf(stop.getType())).bits, false};
  if (auto a = py::constantInt(start), b = py::constantInt(stop);
      a && b && py::constantInt64(step) == 1)
    return emitter.ir().integer(llvm::APIntOps::smax(*a, *b) - *a);
  return emitter.create<py::RangeLengthOp>(emitter.ir().type<py::IntType>(span), start, stop, step);
}

Value rangeItem(Emitter &emitter, Value range, Value position) {
  Value start = fieldOf(emitter, range, 0);
  int64_t step = cast<py::LazyType>(range.getType()).getDetail();
  // The product may wrap, but the sum is in the range, so it comes out right.
  Value distance = step == 1 ? position
                             : uncheckedBinary(emitter, BinaryKind::Mul, position,
                                               rangeStep(emitter, range), int64Bound);
  return uncheckedBinary(emitter, BinaryKind::Add, start, distance,
                         rangeItemBound(start, fieldOf(emitter, range, 1), step));
}

} // namespace

Value asSequence(Emitter &emitter, Value value) {
  Type type = value.getType();
  if (hasAxes(value) || (isa<py::TupleType>(type) && !py::fieldsOf(type).empty()))
    return emitter.ir().lazy(LazyKind::Walk, 1, {value, emitter.ir().integer(0)});
  if (std::optional<Container> container = containerOf(emitter, value))
    return emitter.ir().lazy(LazyKind::Items, int64_t(*container), box(emitter, value));
  bool isSequence = isa<py::LazyType>(type) && !py::isUnallocated(type) &&
                    !py::isLazy(type, LazyKind::Method) && !py::isLazy(type, LazyKind::Iterator) &&
                    !py::isLazy(type, LazyKind::Slice) && !isText(value);
  return isSequence ? value : nullptr;
}

Value lengthOf(Emitter &emitter, Value value) {
  if (hasAxes(value) || isa<py::TupleType>(value.getType()) ||
      py::isLazy(value.getType(), LazyKind::Range))
    return narrowInt(emitter, sequenceLength(emitter, value), int64Bound);
  Value length = applySlot(emitter, "__len__", value);
  return length ? length
                : unbox(emitter, callPrimitive(emitter, Primitive::Length, value),
                        emitter.ir().type<py::IntType>(IntBound{63, false}));
}

Value sequenceLength(Emitter &emitter, Value sequence) {
  if (isa<py::ArrayType>(sequence.getType()))
    return dimension(emitter, sequence, 0);
  if (isa<py::TupleType>(sequence.getType()))
    return emitter.ir().integer(int64_t(py::fieldsOf(sequence.getType()).size()));

  auto type = cast<py::LazyType>(sequence.getType());
  SmallVector<Value> fields = fieldsOf(emitter, sequence);
  switch (type.getKind()) {
  case LazyKind::Range:
    return rangeLength(emitter, sequence);
  case LazyKind::Items:
    return containerLength(emitter, Container(type.getDetail()), fields[0]);
  case LazyKind::Walk:
    if (type.getDetail() < 0)
      return uncheckedBinary(emitter, BinaryKind::Add, fields[1], emitter.ir().integer(1),
                             {63, false});
    if (py::constantInt64(fields[1]) == 0)
      return sequenceLength(emitter, fields[0]);
    return uncheckedBinary(emitter, BinaryKind::Sub, sequenceLength(emitter, fields[0]), fields[1],
                           axisBound);
  case LazyKind::Zip: {
    Value shortest = sequenceLength(emitter, fields.front());
    for (Value other : llvm::drop_begin(fields)) {
      Value length = sequenceLength(emitter, other);
      shortest =
          select(emitter, compareInts(emitter, Comparison::Lt, length, shortest), length, shortest);
    }
    return shortest;
  }
  case LazyKind::Indices:
    return std::accumulate(fields.begin() + 1, fields.end(), fields.front(), [&](Value a, Value b) {
      return uncheckedBinary(emitter, BinaryKind::Mul, a, b, axisBound);
    });
  default:
    return sequenceLength(emitter, fields[0]);
  }
}

Value sequenceItem(Emitter &emitter, Value sequence, Value position) {
  if (isa<py::ArrayType>(sequence.getType()))
    return arrayItem(emitter, sequence, position);
  if (isa<py::TupleType>(sequence.getType()))
    return tupleItem(emitter, sequence, position);

  auto type = cast<py::LazyType>(sequence.getType());
  SmallVector<Value> fields = fieldsOf(emitter, sequence);
  switch (type.getKind()) {
  case LazyKind::Range:
    return rangeItem(emitter, sequence, position);
  case LazyKind::Items:
    return containerItem(emitter, Container(type.getDetail()), fields[0], position);
  case LazyKind::Walk:
    return sequenceItem(emitter, fields[0],
                        uncheckedBinary(emitter,
                                        type.getDetail() < 0 ? BinaryKind::Sub : BinaryKind::Add,
                                        fields[1], position, {63, false}));
  case LazyKind::Zip:
    return emitter.ir().tuple(llvm::map_to_vector(
        fields, [&](Value source) { return sequenceItem(emitter, source, position); }));
  case LazyKind::Indices:
    for (Value &field : llvm::reverse(llvm::drop_begin(fields))) {
      Value outer = uncheckedBinary(emitter, BinaryKind::FloorDiv, position, field, axisBound);
      field = uncheckedBinary(emitter, BinaryKind::Sub, position,
                              uncheckedBinary(emitter, BinaryKind::Mul, outer, field, axisBound),
                              axisBound);
      position = outer;
    }
    fields.front() = position;
    return emitter.ir().tuple(fields);
  default: {
    IntBound start = py::boundOf(fields[1].getType());
    IntBound taken = py::boundOf(sequenceLength(emitter, fields[0]).getType());
    IntBound bound = py::exactBound(BinaryKind::Add, start, taken);
    bound.bits = std::min(bound.bits, bound.isSigned ? 64U : 63U);
    return emitter.ir().tuple(
        {uncheckedBinary(emitter, BinaryKind::Add, fields[1], position, bound),
         sequenceItem(emitter, fields[0], position)});
  }
  }
}

} // namespace pvjit::frontend
