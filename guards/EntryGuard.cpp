#include "pvjit/Guards/EntryGuard.h"

#include "pvjit/Runtime/NumPy/NumPy.h"

#include "llvm/ADT/SmallVectorExtras.h"

#include <fmt/format.h>

namespace pvjit {
namespace {

void forEachArray(const ValueType &type, llvm::function_ref<void(const ValueType &)> visit) {
  if (type.kind == ValueType::Array)
    visit(type);
  for (const ValueType &field : type.fields)
    forEachArray(field, visit);
}

std::string slotName(const FunctionInfo &info, size_t slot) {
  return slot < info.localNames.size() ? info.localNames[slot] : "<stack>";
}

std::string describeType(const Tables &tables, const ValueType &type) {
  return type.kind == ValueType::Known ? tables.argumentNames.lookup(type.detail) : type.str();
}

std::string describeObject(PyObject *object) {
  if (llvm::StringRef why = object ? numpy::whyNotNative(object) : ""; !why.empty())
    return fmt::format("{} array ({})", textOf(Ref::borrow(object).attribute("dtype").get()),
                       why.str());
  ValueType type = Classifier().classify(object);
  return type.kind == ValueType::Object ? Py_TYPE(object)->tp_name : type.str();
}

/// Which of the guards an object fails that is not of the type.
const char *guardBetween(const Tables &tables, const ValueType &expected, PyObject *object) {
  if (expected.kind == ValueType::Tuple && PyTuple_CheckExact(object) &&
      size_t(PyTuple_GET_SIZE(object)) == expected.fields.size())
    for (auto [index, field] : llvm::enumerate(expected.fields))
      if (std::vector<Word> words(field.wordCount());
          !Unboxer(tables.objects.data(), words.data())
               .unbox(field, PyTuple_GET_ITEM(object, index)))
        return guardBetween(tables, field, PyTuple_GET_ITEM(object, index));
  if (expected.kind != ValueType::Array)
    return "type";
  if (std::optional<ValueType> actual = numpy::arrayType(object))
    return actual->dtype != expected.dtype ? "dtype" : "layout";
  llvm::StringRef why = numpy::whyNotNative(object);
  return why.empty() ? "type" : why == "dtype" ? "dtype" : "layout";
}

const char *warningMode(bool omits) { return omits ? "may be left out" : "must be exact"; }

} // namespace

EntryGuard::EntryGuard(std::vector<ValueType> slotTypes, Assumptions assumptions, Origins written)
    : slots(std::move(slotTypes)), assumed(std::move(assumptions)) {
  std::vector<Origins> origins;
  unsigned holder = 0;
  auto add = [&](const ValueType &type) {
    wordCount += type.wordCount();
    forEachArray(type, [&](const ValueType &array) {
      // Foreign arrays are told apart by address too, though the code does not rely on that.
      origins.push_back(array.origins & ~foreignOrigin);
      arrayHolders.push_back(holder);
    });
    ++holder;
  };
  llvm::for_each(slots, add);
  slotWordCount = wordCount;
  for (const Assumption &entry : assumed.entries)
    add(entry.isFixed ? ValueType::of(ValueType::None) : entry.type);
  for (unsigned second = 0; second < origins.size(); ++second)
    for (unsigned first = 0; first < second; ++first)
      if ((origins[first] & origins[second]) == 0 &&
          ((origins[first] | origins[second]) & written) != 0)
        disjoint.emplace_back(first, second);
}

const std::pair<unsigned, unsigned> *
EntryGuard::findOverlap(llvm::ArrayRef<PyObject *> arrays) const {
  auto extents = llvm::map_to_vector<8>(arrays, numpy::extentOf);
  auto found = llvm::find_if(
      disjoint, [&](auto pair) { return extents[pair.first].overlaps(extents[pair.second]); });
  return found == disjoint.end() ? nullptr : &*found;
}

[[gnu::flatten]] bool EntryGuard::admit(const Tables &tables, PyObject *function, Slots given,
                                        Admission &admission) const {
  // First, because it may run Python code.
  if (given.size() != slots.size() || !assumed.warningsAreAsAssumed())
    return false;
  admission.words.resize_for_overwrite(wordCount);
  if (!admission.captured.empty())
    admission.captured.clear();
  Unboxer unboxer(tables.objects.data(), admission.words.data());
  admission.numbers.clear();
  unboxer.numbers = &admission.numbers;
  for (size_t index = 0; index < given.size(); ++index)
    if (!unboxer.unbox(slots[index], given[index]))
      return false;
  if ((!assumed.entries.empty() || assumed.holdings.haveLostOne()) && !assumed.holdUnaided() &&
      assumed.capture(function, unboxer, admission.captured))
    return false;
  if (!unboxer.known.empty())
    admission.numbers.append(unboxer.known);
  return disjoint.empty() || !findOverlap(unboxer.arrays);
}

std::string EntryGuard::arrayName(const FunctionInfo &info, unsigned array) const {
  unsigned holder = arrayHolders[array];
  return holder < slots.size() ? slotName(info, holder)
                               : assumed.entries[holder - slots.size()].name;
}

std::pair<GuardRecord, unsigned> EntryGuard::explain(const Tables &tables, const FunctionInfo &info,
                                                     PyObject *function, Slots given) const {
  std::vector<Word> words(wordCount);
  Unboxer unboxer(tables.objects.data(), words.data());
  unsigned passed = 0;
  for (auto [type, object] : llvm::zip(slots, given)) {
    if (!unboxer.unbox(type, object))
      return {{guardBetween(tables, type, object), info.name, slotName(info, passed),
               describeType(tables, type), describeObject(object)},
              passed};
    ++passed;
  }
  CapturedObjects captured;
  if (const Assumption *failed = assumed.capture(function, unboxer, captured)) {
    PyObject *actual = failed->source.read(function);
    return {{"assumption", info.name, failed->name,
             failed->isFixed ? (failed->source.kind == Source::Lost ? "still alive"
                                : !failed->expected                 ? "not defined"
                                                                    : failed->expectedText)
                             : failed->type.str(),
             !actual           ? (failed->source.kind == Source::Lost ? "gone" : "not defined")
             : failed->isFixed ? reprOf(actual)
                               : describeObject(actual)},
            passed};
  }
  if (const auto *pair = findOverlap(unboxer.arrays)) {
    std::string other = arrayName(info, pair->first);
    return {{"aliasing", info.name, arrayName(info, pair->second), "no overlap with " + other,
             "overlaps " + other},
            passed + 1};
  }
  bool omits = assumed.omitsWarnings.value_or(false);
  return {{"assumption", info.name, "NumPy's warnings", warningMode(omits), warningMode(!omits)},
          passed + 2};
}

std::vector<std::string> EntryGuard::describe(const Tables &tables,
                                              const FunctionInfo &info) const {
  std::vector<std::string> lines;
  for (auto [slot, type] : llvm::enumerate(slots))
    if (type.kind != ValueType::Unbound)
      lines.push_back(fmt::format("{}: {}", slotName(info, slot), describeType(tables, type)));
  for (auto [first, second] : disjoint)
    lines.push_back(
        fmt::format("{} and {} do not overlap", arrayName(info, first), arrayName(info, second)));
  llvm::SetVector<llvm::StringRef> unchanged;
  for (const Assumption &entry : assumed.entries) {
    if (entry.name.empty())
      continue;
    if (entry.isFixed)
      unchanged.insert(entry.name);
    else
      lines.push_back(fmt::format("{}: {}", entry.name, entry.type.str()));
  }
  if (!unchanged.empty())
    lines.push_back("unchanged: " + llvm::join(unchanged, ", "));
  if (assumed.omitsWarnings)
    lines.push_back(fmt::format("NumPy's warnings {}", warningMode(*assumed.omitsWarnings)));
  return lines;
}

} // namespace pvjit
