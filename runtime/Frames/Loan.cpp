#include "pvjit/Runtime/Frames/Loan.h"

#include "llvm/ADT/STLExtras.h"

#include <map>
#include <set>

namespace pvjit {
namespace {

using Place = Loan::Place;

class Planner {
public:
  Planner(const Site &site, Loan &loan) : site(site), loan(loan) {
    unsigned next = 0;
    for (const ValueType &type : site.values)
      firstSources.push_back(std::exchange(next, next + type.wordCount()));
  }

  void addLocal(int value) {
    Place place = value < 0 ? Place() : placeOf(value);
    loan.locals.push_back(place);
    ++counts[place];
  }

  /// A value on a stack, which no frame shows. Only its references matter.
  void addOperand(int value, bool isInnermost) {
    if (value < 0)
      return;
    std::vector<Place> held;
    if (!findHeld(site.values[value], firstSources[value], held))
      held = {placeOf(value)};
    for (Place place : held)
      ++counts[place];
    llvm::append_range(loan.shared, held);
    if (isInnermost)
      operands.insert(held.begin(), held.end());
  }

  void finish() {
    llvm::append_range(loan.shared, inside);
    for (size_t index = site.sources.size() - site.ownedCount; index < site.sources.size(); ++index)
      // Unless an exit can follow, a callee that rebinds a variable must not free its object.
      if (Place place = wordAt(index); site.awaitsCall()
                                           ? counts.contains(place) || inside.contains(place)
                                           : operands.contains(place))
        --counts[place];
    for (auto [place, count] : counts)
      if (place != Place())
        llvm::append_range(count > 0                ? loan.retained
                           : viewed.contains(place) ? loan.bases
                                                    : loan.released,
                           std::vector(std::abs(count), place));
  }

private:
  Place wordAt(unsigned source) const {
    const Site::Source &word = site.sources[source];
    return word.kind == Site::Source::Constant ? Place() : Place{Place::Word, word.index};
  }

  /// The objects that a value would hold. False if that depends on its words.
  bool findHeld(const ValueType &type, unsigned source, std::vector<Place> &held) const {
    if (type.kind == ValueType::Tuple || type.kind == ValueType::Union)
      return false;
    if (type.kind == ValueType::Object || type.kind == ValueType::Array)
      held.push_back(wordAt(source));
    if (type.kind == ValueType::Known)
      held.push_back({Place::Table, unsigned(type.detail)});
    // An unallocated instance may also be in a variable, so its fields' references are not this
    // value's alone.
    return (type.kind != ValueType::Lazy || type.lazyKind != LazyKind::Instance) &&
           llvm::all_of(type.fields, [&](const ValueType &field) {
             return findHeld(field, std::exchange(source, source + field.wordCount()), held);
           });
  }

  void addViewed(const ValueType &type, unsigned source) {
    if (type.kind == ValueType::Array && type.mayBeView)
      viewed.insert(wordAt(source));
    source += type.kind == ValueType::Lazy ? 0 : 1;
    for (const ValueType &field : type.fields)
      addViewed(field, std::exchange(source, source + field.wordCount()));
  }

  Place placeOf(int value) {
    const ValueType &type = site.values[value];
    unsigned source = firstSources[value];
    if (type.kind == ValueType::Object || (type.kind == ValueType::Array && !type.mayBeView))
      return wordAt(source);
    // Its pointer is null if it is unbound.
    if (type.kind == ValueType::Union && llvm::all_of(type.fields, [](const ValueType &field) {
          return field.kind == ValueType::Unbound || field.kind == ValueType::Object;
        }))
      return wordAt(source + 1);
    if (type.kind == ValueType::Known || type.kind == ValueType::None)
      return {Place::Table, type.kind == ValueType::None ? NoneId : unsigned(type.detail)};
    if (auto known = places.find(value); known != places.end())
      return known->second;
    std::optional<Place> contents;
    for (llvm::ArrayRef<int> rest = site.marks; !rest.empty(); rest = rest.drop_front(2))
      if (rest[0] == value && type.lazyKind == LazyKind::Cell) {

        contents = rest[1] < 0 ? Place() : placeOf(rest[1]);
        inside.insert(*contents);
      }
    for (unsigned word = 0; word < type.wordCount(); ++word)
      inside.insert(wordAt(source + word));
    addViewed(type, source);
    loan.hasInstance |= type.kind == ValueType::Lazy && type.lazyKind == LazyKind::Instance;
    loan.temporaries.push_back({unsigned(value), source, contents});
    return places[value] = {Place::Temporary, unsigned(loan.temporaries.size() - 1)};
  }

  const Site &site;
  Loan &loan;
  std::vector<unsigned> firstSources;
  std::map<int, Place> places;
  /// How many references each object lacks.
  std::map<Place, int> counts;
  /// What temporaries hold, and what the innermost stack does.
  std::set<Place> inside, operands;
  /// The objects of arrays in temporaries.
  std::set<Place> viewed;
};

} // namespace

Loan::Loan(const Site &site) {
  Planner planner(site, *this);
  llvm::ArrayRef<int> slots = site.slots;
  for (auto [number, frame] :
       llvm::enumerate(llvm::concat<const FrameLayout>(site.frames, site.waiting))) {
    for (auto [index, value] :
         llvm::enumerate(slots.take_front(frame.localCount + frame.stackCount)))
      if (number < site.frames.size() && index < frame.localCount)
        planner.addLocal(value);
      else
        planner.addOperand(value, number + 1 == site.frames.size());
    slots = slots.drop_front(frame.localCount + frame.stackCount);
  }
  planner.finish();
}

} // namespace pvjit
