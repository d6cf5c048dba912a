#include "pvjit/Runtime/Frames/ShownFrames.h"

#include "pvjit/Runtime/Frames/Activation.h"
#include "pvjit/Runtime/Helpers/Primitives.h"
#include "pvjit/Runtime/Values/Values.h"

#include "pvjit/Runtime/CPython/CPython.h"
#include "pvjit/Runtime/NumPy/NumPy.h"
#include "llvm/ADT/STLExtras.h"
#include "llvm/ADT/SmallVectorExtras.h"

namespace pvjit {
namespace {

using cpython::InterpreterFrame;
using Place = Loan::Place;

/// CPython takes a free variable's cell for granted, also where native code has none to show.
PyObject *emptyCell() {
  static PyObject *const cell = PyCell_New(nullptr);
  return cell;
}

const NativeFrame *keyOf(const NativeFrame *native, const Site &site) {
  return site.isInEntry ? nullptr : native;
}

} // namespace

PyObject *ShownFrames::objectAt(const Shown &entry, Place place) const {
  return place.kind == Place::Word    ? objectIn(entry.words[place.index])
         : place.kind == Place::Table ? activation.tables.objects[place.index]
                                      : temporaries[entry.firstTemporary + place.index];
}

void ShownFrames::makeTemporaries(const Shown &entry, const Site &site, const Loan &loan) {
  auto wordAt = [&](Site::Source source) { return entry.wordAt(source); };
  std::optional<Boxer> boxer;
  llvm::SmallVector<Word, 16> words;
  for (const Loan::Temporary &temporary : loan.temporaries) {
    const ValueType &type = site.values[temporary.value];
    const Site::Source *sources = site.sources.data() + temporary.firstSource;
    if (type.kind == ValueType::Float) {
      temporaries.push_back(pvjitAllocateFloat(std::bit_cast<double>(wordAt(*sources))));
    } else if (type.kind == ValueType::Int && type.bound.fitsIn(int64Bound)) {
      temporaries.push_back(pvjitAllocateInt(int64_t(wordAt(*sources))));
    } else {
      words.resize_for_overwrite(type.wordCount());
      std::transform(sources, sources + words.size(), words.begin(), wordAt);
      if (!boxer)
        boxer.emplace(activation, entry.native);
      cpython::SavedException saved;
      temporaries.push_back(boxer->boxAt(type, words.data()).release());
    }
    if (temporary.contents)
      PyCell_Set(temporaries.back(), objectAt(entry, *temporary.contents));
  }
}

InterpreterFrame ShownFrames::frameFor(const Shown &entry, const Site &site, unsigned depth) {
  if (depth == 0 && site.isInEntry && activation.generator)
    return InterpreterFrame::of(static_cast<PyObject *>(activation.generator));
  const PythonCode &code = *activation.tables.siteCodes[entry.site][depth];
  if (!held.empty())
    if (OwnedFrame frame = takeHeld(entry.native, site, depth, code))
      return frame.release();
  return InterpreterFrame::allocate(activation.functionOf(site.frames[depth]), code.object);
}

void ShownFrames::show(NativeFrame *native, uint32_t siteIndex, Word *words) {
  const Site &site = activation.tables.sites[siteIndex];
  std::unique_ptr<Loan> &planned = activation.tables.loans[siteIndex];
  if (!planned)
    planned = std::make_unique<Loan>(site);
  const Loan &loan = *planned;
  Shown entry{native, siteIndex, words, frames.size(), temporaries.size()};
  native->isShown = 1;
  if (!loan.temporaries.empty())
    makeTemporaries(entry, site, loan);
  for (Place place : loan.retained)
    pvjitRetainOptional(objectAt(entry, place));
  // None of these dies: each is also held by something that the frames have.
  for (Place place : loan.released)
    pvjitReleaseOptional(objectAt(entry, place));
  for (Place place : loan.bases) {
    PyObject *base = objectAt(entry, place);
    bool isHeld =
        base &&
        llvm::any_of(
            llvm::ArrayRef(temporaries).slice(entry.firstTemporary, loan.temporaries.size()),
            [&](PyObject *each) { return each == base || (each && numpy::baseOf(each) == base); });
    pvjitReleaseOptional(temporaries.emplace_back(isHeld ? base : nullptr));
  }

  const Place *places = loan.locals.data();
  for (auto [depth, layout] : llvm::enumerate(site.frames)) {
    const PythonCode &code = *activation.tables.siteCodes[siteIndex][depth];
    InterpreterFrame frame = frames.emplace_back(frameFor(entry, site, depth));
    unsigned firstFree = code.info.firstFreeVariable;
    for (unsigned local = 0; local < firstFree; ++local)
      frame.setSlot(local, objectAt(entry, places[local]));
    // A generator's free variables never leave its frame.
    for (unsigned local = firstFree; local < layout.localCount && !frame.generator(); ++local) {
      PyObject *closure = PyFunction_GET_CLOSURE(frame.function());
      PyObject *cell =
          closure ? PyTuple_GET_ITEM(closure, local - firstFree) : objectAt(entry, places[local]);
      frame.setSlot(local, cell ? cell : emptyCell());
    }
    places += layout.localCount;
    frame.link(activation.thread, code.code.instructions[layout.instruction].workOffset);
  }
  shown.push_back(entry);
}

/// Takes what Python code has stored out of the slots, and gives each old object its count back.
void ShownFrames::checkForChanges(const Shown &entry, const Site &site, const Loan &loan) {
  Amendment found;
  std::vector<Place> rebound;
  const Place *places = loan.locals.data();
  for (auto [depth, layout] : llvm::enumerate(site.frames)) {
    InterpreterFrame frame = frames[entry.firstFrame + depth];
    unsigned firstFree = activation.tables.siteCodes[entry.site][depth]->info.firstFreeVariable;
    for (unsigned local = 0; frame && frame.wasSeen() && local < firstFree; ++local)
      if (frame.slot(local) != objectAt(entry, places[local])) {
        found.writes.push_back({unsigned(depth), local, frame.take(local)});
        rebound.push_back(places[local]);
      }
    places += layout.localCount;
  }
  for (Place place : rebound) {
    // The variable's old object may have died. Put None in its word, for native code to release
    // instead.
    if (site.awaitsCall() && place.kind == Place::Word && !llvm::is_contained(loan.shared, place) &&
        llvm::count(rebound, place) == llvm::count(loan.locals, place))
      entry.words[place.index] = reinterpret_cast<Word>(Py_None);
    Py_XINCREF(objectAt(entry, place));
  }

  bool hasChanged = !rebound.empty() || (loan.hasInstance && site.awaitsCall());
  for (auto [index, temporary] : llvm::enumerate(loan.temporaries)) {
    PyObject *object = temporaries[entry.firstTemporary + index];
    bool isRebound =
        temporary.contents && PyCell_GET(object) != objectAt(entry, *temporary.contents);
    hasChanged |= isRebound;
    if (site.awaitsCall())
      found.objects.emplace_back(temporary.value, Ref::borrow(object));
    else if (isRebound)
      found.cells.emplace_back(site.values[temporary.value], Ref::borrow(object));
  }
  if (!hasChanged || site.follow == Site::Follow::Never)
    return;
  // One instruction may run Python code more than once.
  if (amendment) {
    found.writes.insert(found.writes.begin(), amendment->writes.begin(), amendment->writes.end());
    found.cells.insert(found.cells.begin(), amendment->cells.begin(), amendment->cells.end());
  }
  amendment = std::move(found);
  activation.hasFrameWrites = 1;
}

Amendment ShownFrames::takeAmendment() {
  activation.hasFrameWrites = 0;
  return std::exchange(amendment, {}).value_or(Amendment());
}

void ShownFrames::putAway(const Shown &entry, const Site &site, unsigned depth) {
  InterpreterFrame frame = frames.pop_back_val();
  if (!frame)
    return;
  frame.unlink(activation.thread);
  const PythonCode *code = activation.tables.siteCodes[entry.site][depth];
  if (frame.generator()) {
    frame.forgetLocals(code->info.firstFreeVariable);
  } else if (frame.isHeld()) {
    frame.forgetLocals(code->code.raw.localCount);
    held.push_back({keyOf(entry.native, site), depth, code, OwnedFrame(frame)});
  } else {
    giveBack(frame.free());
  }
}

void ShownFrames::giveBack(PyObject *object) {
  if (object && Py_REFCNT(object) == 1)
    kept.push_back(Ref::steal(object));
  else
    pvjitReleaseOptional(object);
}

bool ShownFrames::hide() {
  Shown entry = shown.pop_back_val();
  const Site &site = activation.tables.sites[entry.site];
  const Loan &loan = *activation.tables.loans[entry.site];
  bool wasSeen = llvm::any_of(llvm::drop_begin(frames, entry.firstFrame),
                              [](InterpreterFrame frame) { return !frame || frame.wasSeen(); });
  if (wasSeen)
    checkForChanges(entry, site, loan);
  for (unsigned depth = site.frames.size(); depth-- > 0;)
    putAway(entry, site, depth);
  for (Place place : loan.released)
    pvjitRetainOptional(objectAt(entry, place));
  for (PyObject *base : llvm::ArrayRef(temporaries).take_back(loan.bases.size()))
    pvjitRetainOptional(base);
  for (Place place : loan.retained)
    giveBack(objectAt(entry, place));
  for (auto [index, temporary] : llvm::enumerate(loan.temporaries)) {
    PyObject *object = temporaries[entry.firstTemporary + index];
    // Empty a cell that nobody has seen, since a recursive nested function is in a cycle with it.
    if (temporary.contents && !wasSeen)
      PyCell_Set(object, nullptr);
    pvjitReleaseOptional(object);
  }
  temporaries.truncate(entry.firstTemporary);
  entry.native->isShown = 0;
  if (wasSeen || activation.heldCount != 0)
    activation.countHeld(held.size());
  return !amendment;
}

InterpreterFrame ShownFrames::innermostFrame() const {
  return *llvm::find_if(llvm::reverse(frames), [](InterpreterFrame frame) { return bool(frame); });
}

/// A comprehension's, which native code has only on its stack.
Ref ShownFrames::iteratorOf(const Shown &entry, unsigned depth) const {
  const Site &site = activation.tables.sites[entry.site];
  const FunctionInfo &info = activation.tables.siteCodes[entry.site][depth]->info;
  if (!info.isComprehension() || info.iteratorDepth() >= site.frames[depth].stackCount)
    return {};
  size_t slot = site.frames[depth].localCount + info.iteratorDepth(), first = 0;
  for (const FrameLayout &outer : llvm::ArrayRef(site.frames).take_front(depth))
    slot += outer.localCount + outer.stackCount;
  for (const ValueType &earlier : llvm::ArrayRef(site.values).take_front(site.slots[slot]))
    first += earlier.wordCount();
  auto words = llvm::map_to_vector(llvm::drop_begin(site.sources, first),
                                   [&](Site::Source source) { return entry.wordAt(source); });
  cpython::SavedException saved;
  return activation.box(entry.native, site.values[site.slots[slot]], words.data());
}

void ShownFrames::endInnermost() {
  auto place =
      llvm::find_if(llvm::reverse(frames), [](InterpreterFrame each) { return bool(each); });
  InterpreterFrame frame = std::exchange(*place, {});
  auto *code = reinterpret_cast<PyCodeObject *>(frame.code());
  for (int local = 0; local < code->co_nlocalsplus - (frame.generator() ? code->co_nfreevars : 0);
       ++local)
    Py_XINCREF(frame.slot(local));
  if (code->co_nlocalsplus > 0 && !frame.slot(0))
    frame.setSlot(0, iteratorOf(shown.back(),
                                std::prev(place.base()) - frames.begin() - shown.back().firstFrame)
                         .release());
  frame.end(activation.thread);
  if (!frame.generator())
    giveBack(frame.free());
}

void ShownFrames::hold(const PythonCode &code, OwnedFrame frame) {
  if (frame)
    held.push_back({nullptr, 0, &code, std::move(frame)});
  activation.countHeld(held.size());
}

bool ShownFrames::isHeld(const NativeFrame *native, const Site &site, unsigned depth) const {
  return llvm::any_of(held,
                      [&](const Held &each) {
                        return each.native == keyOf(native, site) && each.depth == depth &&
                               each.frame.get().isHeld();
                      }) ||
         (depth == 0 && site.isInEntry && activation.generatorIsHeld());
}

OwnedFrame ShownFrames::takeHeld(const NativeFrame *native, const Site &site, unsigned depth,
                                 const PythonCode &code) {
  auto found = llvm::find_if(llvm::reverse(held), [&](const Held &each) {
    return each.native == keyOf(native, site) && each.depth == depth;
  });
  if (found == held.rend())
    return {};
  // A frame that a finaliser or a signal handler kept may be left from an earlier call of other
  // code.
  bool isSame = found->code == &code;
  OwnedFrame frame = std::move(found->frame);
  held.erase(std::next(found).base());
  activation.countHeld(held.size());
  return isSame ? std::move(frame) : OwnedFrame();
}

void ShownFrames::dropLeftovers() {
  held.clear();
  kept.clear();
}

} // namespace pvjit
