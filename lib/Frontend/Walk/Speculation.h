// An object's class is guessed where it is used, from what the site's probe has seen.
#pragma once

#include "Frontend/Builder/Emitter.h"
#include "Frontend/FrontendTuning.h"

namespace pvjit::frontend {

/// Guesses the classes of an instruction's operands from what its probe has seen.
class Speculation {
public:
  /// Emits the probe, if an operand has still to be seen. `slots` are of the current frame.
  Speculation(Emitter &emitter, ArrayRef<size_t> slots, Channel channel = Channel::Operands);
  /// For the top of the stack.
  static Speculation onTop(Emitter &emitter, unsigned count);

  /// Runs `body` for each combination of classes that these inputs have had, with their slots
  /// narrowed, and merges the frames. An input that would make more than `mostCases` stays as it
  /// is.
  void narrow(ArrayRef<unsigned> inputs, llvm::function_ref<void()> body,
              size_t mostCases = tuning::casesPerSite);
  /// The one native form that an input has had, if it is a number or an array.
  bool isAlwaysNumeric(unsigned input) const;

  /// After narrowing to a Sighting::Function its prototype, and to a Sighting::Method what is
  /// bound.
  std::optional<Sighting> callee;

private:
  SmallVector<size_t> candidates(unsigned input) const;
  void tryEach(unsigned input, ArrayRef<size_t> sightings, llvm::function_ref<void()> body);
  Value matches(Value object, const Sighting &sighting);
  void adopt(unsigned input, const Sighting &sighting);

  Emitter &emitter;
  SmallVector<size_t> slots;
  Channel channel;
  SmallVector<Value> values;
  Profile profile;
  std::optional<size_t> firstSighting;
};

} // namespace pvjit::frontend
