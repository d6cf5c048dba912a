// What is known of objects at one point of one path.
#pragma once

#include "Values.h"

namespace pvjit::frontend {

struct Fact {
  ObjectId type = 0;
  /// Python code could give it another class.
  bool isMutable = false;
  /// Its native form, if it is a number.
  Value unboxed;
  bool operator==(const Fact &) const = default;
};

/// A fact is kept only while it is sure to hold, and while its values dominate the path.
class Facts {
public:
  std::optional<Fact> about(Value object) const {
    auto found = facts.find(object);
    return found == facts.end() ? std::nullopt : std::optional(found->second);
  }
  void add(Value object, Fact fact) { facts[object] = fact; }

  /// What the current instruction has allocated for an operand that it had already read, or else
  /// the operand itself.
  Value latestFormOf(Value operand) const { return allocated.lookup_or(operand, operand); }
  void noteAllocated(Value operand, Value object) { allocated[operand] = object; }
  void startInstruction() { allocated.clear(); }

  /// For when Python code may have run.
  void forgetMutable() {
    forgetIf([](Value, const Fact &fact) { return fact.isMutable; });
  }
  void forgetValues(llvm::function_ref<bool(Value)> isGone) {
    forgetIf([&](Value object, const Fact &fact) {
      return isGone(object) || (fact.unboxed && isGone(fact.unboxed));
    });
  }
  /// Where another path joins.
  void meet(const Facts &other) {
    keepCommon(facts, other.facts);
    keepCommon(allocated, other.allocated);
  }

private:
  void forgetIf(llvm::function_ref<bool(Value, const Fact &)> predicate) {
    for (auto &[object, fact] : llvm::make_early_inc_range(facts))
      if (predicate(object, fact))
        facts.erase(object);
  }

  llvm::SmallDenseMap<Value, Fact> facts;
  llvm::SmallDenseMap<Value, Value> allocated;
};

} // namespace pvjit::frontend
