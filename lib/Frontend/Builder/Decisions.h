// Some choices have to be made before the code that decides them has been seen, such as the types
// at a loop header. The frontend guesses, and after a wrong guess builds the module again.
#pragma once

#include "Values.h"
#include "pvjit/Frontend/Host.h"

#include <map>
#include <set>

namespace pvjit::frontend {

/// A recursive function that is called directly instead of being inlined.
struct DirectFunction {
  SmallVector<Type> parameters;
  /// Null until some path is seen to return.
  Type result;
  /// For each number among the parameters and in the result, the carrier of its origin, or null.
  SmallVector<Type> parameterOrigins, resultOrigins;

  /// The parameters, and then those carriers.
  SmallVector<Type> allParameters() const;
  /// The result, in a lazy `Identified` if it has carriers.
  Type wholeResult(mlir::MLIRContext *context) const;
  bool takesArguments(const FunctionInfo &info) const;
};

/// What changes in a loop.
struct LoopTypes {
  /// Null for a slot that does not.
  SmallVector<Type> slots;
  /// By slot and by number within that, the carrier of its origin.
  std::map<std::pair<size_t, size_t>, Type> origins;
};

/// What one round of building the module leaves for the next.
struct Decisions {
  /// By inlining context.
  std::map<std::vector<unsigned>, LoopTypes> loopTypes;
  /// Integer operators whose exact result is masked or reduced afterwards.
  std::set<SiteKey> wideSites;
  std::map<ObjectId, DirectFunction> directFunctions;
  /// Directly called functions that may run Python code, which then has to see their callers'
  /// frames.
  std::set<ObjectId> framedFunctions;
  /// Functions whose frames a callee may have kept by the time that they return or yield.
  std::set<ObjectId> holdableFunctions;
  /// Where a number has to be boxed before it is passed on, and the direct functions whose callers
  /// have to do so.
  std::set<SiteKey> identifyingSites;
  std::set<ObjectId> boxingFunctions;
  /// A token does there instead of an object, unless some address has to become a reference.
  bool hasTokens = false, ownsAddresses = false, boxesToShare = false;
  /// Variables that cannot be remembered, by their function and number.
  std::set<SiteKey> carriedLocals;
  /// What has turned out to escape, and is therefore allocated where it is made: functions by their
  /// prototype, cells by their function and variable, and generators by the call that makes them.
  std::set<ObjectId> escapingFunctions;
  std::set<SiteKey> escapingCells, escapingGenerators;
  /// An array may have reached Python code, which can tell when it dies.
  bool arraysEscape = false;
  /// This round relied on something that has since been revised.
  bool outdated = false;

  /// Adds `key` to one of the sets, and if it is new asks for another round.
  template <typename Set>
  void add(Set &set, const typename Set::value_type &key) {
    outdated |= set.insert(key).second;
  }
  size_t escapeCount() const {
    return escapingFunctions.size() + escapingCells.size() + escapingGenerators.size() +
           carriedLocals.size();
  }
};

} // namespace pvjit::frontend
