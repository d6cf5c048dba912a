#include "Rebuild.h"

#include "pvjit/Runtime/GeneratorFrames.h"
#include "pvjit/Runtime/Primitives.h"
#include "pvjit/Runtime/Resume.h"
#include "pvjit/Runtime/Values.h"

#include "llvm/ADT/SmallVectorExtras.h"

namespace pvjit {
namespace {

class Rebuilder {
public:
  Rebuilder(Activation &activation, const Site &site, const Word *words)
      : activation(activation), site(site) {
    Boxer boxer(activation.tables.objects.data(), words);
    values = llvm::map_to_vector<16>(site.values,
                                     [&](const ValueType &type) { return boxer.box(type); });
    if (PyErr_Occurred())
      Py_FatalError("pvjit: no memory to rebuild a frame");
    generators.resize(site.frames.size() + site.waiting.size());
    for (llvm::ArrayRef<int> rest = site.marks; !rest.empty(); rest = rest.drop_front(2))
      site.values[rest[0]].lazyKind == LazyKind::Cell ? fillCell(rest[0], rest[1])
                                                      : makeGenerator(rest[0], rest[1]);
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
    addClosure(frame);
    return frame;
  }

private:
  static unsigned sizeOf(const FrameLayout &layout) {
    return layout.localCount + layout.stackCount;
  }

  const FrameLayout &layoutAt(size_t number) const {
    return number < site.frames.size() ? site.frames[number]
                                       : site.waiting[number - site.frames.size()];
  }

  void fillCell(int mark, int contents) {
    PyCell_Set(values[mark].get(), contents < 0 ? nullptr : values[contents].get());
  }

  void makeGenerator(int mark, size_t number) {
    SuspendedFrame frame = frameAt(number);
    generators[number] = emptyGenerator(frame);

    values[mark] = activation.wrap(generators[number], *frame.code);
  }

  Activation &activation;
  const Site &site;
  llvm::SmallVector<Ref, 16> values;
  /// For each frame.
  llvm::SmallVector<Ref> generators;
};

} // namespace

llvm::SmallVector<Word, 64> wordsOf(const Site &site, const Word *passed) {
  return llvm::map_to_vector<64>(site.sources, [&](Site::Source source) {
    return source.index < 0 ? source.constant : passed[source.index];
  });
}

void rebuild(Activation &activation, const Site &site, llvm::ArrayRef<Word> words, size_t count,
             std::vector<SuspendedFrame> &frames) {
  Rebuilder rebuilder(activation, site, words.data());
  for (size_t number = site.frames.size(); count-- > 0;)
    if (PyObject *generator = frames.emplace_back(rebuilder.frameAt(--number)).generator.get())
      pvjitEnterGenerator(generator);
}

} // namespace pvjit
