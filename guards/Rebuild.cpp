#include "Rebuild.h"

#include "pvjit/Runtime/Frames/GeneratorFrames.h"
#include "pvjit/Runtime/Helpers/Primitives.h"
#include "pvjit/Runtime/Values/Values.h"

#include "llvm/ADT/SmallVectorExtras.h"

namespace pvjit {
namespace {

class Rebuilder {
public:
  Rebuilder(Activation &activation, NativeFrame *native, const Site &site,
            llvm::ArrayRef<Word> words, Amendment amendment)
      : activation(activation), site(site), values(site.values.size()) {
    // Words that come from one place are one number.
    auto nameOf = [&](const Word *word) {
      Site::Source source = site.sources[word - words.data()];
      return (int64_t(source.index) * 4) + source.kind;
    };
    Boxer boxer(activation, native);
    boxer.nameOf = nameOf;
    for (auto &[mark, cell] : amendment.cells)
      if (auto found = llvm::find(site.values, mark); found != site.values.end())
        amendment.objects.emplace_back(found - site.values.begin(), cell);
    for (auto &[index, object] : amendment.objects)
      if (values[index] = object; isCell(index))
        boxer.useCell(site.values[index], object);
    llvm::SmallVector<int> emptyCells;
    const Word *next = words.data();
    for (auto [index, type] : llvm::enumerate(site.values)) {
      if (!values[index] && isCell(index))
        emptyCells.push_back(int(index));
      if (!values[index])
        values[index] = boxer.boxAt(type, next);
      next += type.wordCount();
    }
    if (PyErr_Occurred())
      Py_FatalError("pvjit: no memory to rebuild a frame");
    generators.resize(site.frames.size() + site.waiting.size());
    for (llvm::ArrayRef<int> rest = site.marks; !rest.empty(); rest = rest.drop_front(2))
      if (!isCell(rest[0]))
        values[rest[0]] = generators[rest[1]] = emptyGenerator(frameAt(rest[1]));
    for (llvm::ArrayRef<int> rest = site.marks; !rest.empty(); rest = rest.drop_front(2))
      if (llvm::is_contained(emptyCells, rest[0]))
        PyCell_Set(values[rest[0]].get(), rest[1] < 0 ? nullptr : values[rest[1]].get());
    // Only now, because one generator may hold another.
    for (size_t number = site.frames.size(); number < generators.size(); ++number) {
      SuspendedFrame waiting = frameAt(number);
      putBack(waiting);
    }
  }

  SuspendedFrame frameAt(size_t number) const {
    llvm::ArrayRef<int> slots = site.slots;
    for (size_t earlier = 0; earlier < number; ++earlier)
      slots = slots.drop_front(sizeOf(layoutAt(earlier)));
    const FrameLayout &layout = layoutAt(number);
    SuspendedFrame frame{Ref::borrow(activation.functionOf(layout)),
                         activation.tables.codes.lookup(layout.function),
                         layout.instruction,
                         {},
                         generators[number]};
    for (int slot : slots.take_front(sizeOf(layout)))
      frame.slots.push_back(slot < 0 ? Ref() : values[slot]);
    frame.addClosure();
    return frame;
  }

private:
  static unsigned sizeOf(const FrameLayout &layout) {
    return layout.localCount + layout.stackCount;
  }

  bool isCell(size_t value) const {
    return site.values[value].kind == ValueType::Lazy &&
           site.values[value].lazyKind == LazyKind::Cell;
  }

  const FrameLayout &layoutAt(size_t number) const {
    return number < site.frames.size() ? site.frames[number]
                                       : site.waiting[number - site.frames.size()];
  }

  Activation &activation;
  const Site &site;
  llvm::SmallVector<Ref, 16> values;
  /// For each frame.
  llvm::SmallVector<Ref> generators;
};

} // namespace

void rebuild(Activation &activation, NativeFrame *native, const Site &site, const Word *passed) {
  auto words = llvm::map_to_vector<64>(site.sources, [&](Site::Source source) {
    return source.kind == Site::Source::Constant ? source.constant
           : source.kind == Site::Source::Passed ? passed[source.index]
                                                 : native->words()[source.index];
  });
  Amendment amendment = activation.frames.takeAmendment();
  std::vector<Amendment::Write> writes = std::move(amendment.writes);
  Rebuilder rebuilder(activation, native, site, words, std::move(amendment));
  for (size_t depth = site.frames.size(); depth-- > 0;) {
    SuspendedFrame &frame = activation.exited.emplace_back(rebuilder.frameAt(depth));
    frame.held = activation.frames.takeHeld(native, site, depth, *frame.code);
    for (Amendment::Write &write : writes)
      if (write.depth == depth)
        frame.slots[write.local] = std::move(write.value);
    if (frame.generator) {
      pvjitEnterGenerator(frame.generator.get());
      if (OwnedFrame held = std::move(frame.held))
        held.get().handOverTo(cpython::InterpreterFrame::of(frame.generator.get()));
    } else if (depth == 0 && site.isInEntry) {
      frame.generator = Ref::borrow(static_cast<PyObject *>(activation.generator));
    }
  }
  for (Word reference : llvm::ArrayRef(words).take_back(site.ownedCount))
    pvjitReleaseOptional(objectIn(reference));
}

} // namespace pvjit
