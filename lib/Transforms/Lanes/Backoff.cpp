#include "Backoff.h"
#include "Transforms/TransformTuning.h"

using namespace mlir;

namespace pvjit {

Value Counting::number(int64_t value) {
  return py::ConstantOp::create(builder, builder.getType<py::IntType>(int64Bound),
                                builder.getI64IntegerAttr(value));
}

Value Counting::add(Value a, Value b) {
  return py::BinaryOp::create(builder, a.getType(), BinaryKind::Add, a, b, nullptr,
                              /*internal=*/true);
}

Value Counting::subtract(Value a, Value b) {
  return py::BinaryOp::create(builder, a.getType(), BinaryKind::Sub, a, b, nullptr,
                              /*internal=*/true);
}

Value Counting::compare(Comparison kind, Value a, Value b) {
  return py::CompareOp::create(builder, kind, a, b);
}

Value Counting::pick(Comparison better, Value a, Value b) {
  return py::SelectOp::create(builder, compare(better, a, b), a, b);
}

Backoff::Backoff(const Loop &loop, unsigned lanes, bool forgives)
    : lanes(lanes), forgives(forgives) {
  Counting at{
      ImplicitLocOpBuilder::atBlockBegin(loop.test->getLoc(), &loop.header->getParent()->front())};
  state = py::BufferOp::create(at.builder, at.builder.getType<py::BufferType>(1), WordCount);
  write(at, Pause, at.number(lanes));
  write(at, Owed, at.number(0));
}

Value Backoff::read(Counting &at, Word word) {
  Value lane = at.number(0);
  return py::RecordedOp::create(at.builder, lane.getType(), state, lane, word);
}

void Backoff::write(Counting &at, Word word, Value value) {
  py::RecordOp::create(at.builder, value, state, at.number(0), word);
}

Value Backoff::pauseFrom(Counting &at, Value position, Value length, Value end) {
  Value left = at.pick(Comparison::Gt, at.subtract(end, position), at.number(0));
  write(at, Owed, at.pick(Comparison::Gt, at.subtract(length, left), at.number(0)));
  return at.add(length, position);
}

Value Backoff::onEntry(Counting &at, Value begin, Value end) {
  return pauseFrom(at, begin, read(at, Owed), end);
}

Value Backoff::onFailure(Counting &at, Value position, Value end) {
  Value pause = read(at, Pause);
  write(at, Pause,
        at.pick(Comparison::Lt, at.add(pause, pause), at.number(tuning::longestLanePause)));
  return pauseFrom(at, position, pause, end);
}

void Backoff::onSuccess(Counting &at) {
  Value least = at.number(lanes);
  write(at, Pause,
        forgives ? least : at.pick(Comparison::Gt, at.subtract(read(at, Pause), least), least));
}

} // namespace pvjit
