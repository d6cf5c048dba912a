// An object's class is guessed where it is used, not where it is made. What is only moved from one
// container to another is then never unboxed, and a wrong guess exits before the instruction.
#include "Speculation.h"

#include "Frontend/Builder/Boxing.h"
#include "Frontend/Builder/ControlFlow.h"
#include "Frontend/Builder/Exits.h"
#include "Frontend/Builder/Feedback.h"
#include "Frontend/Builder/RuntimeCalls.h"
#include "Frontend/Objects/Classes.h"

namespace pvjit::frontend {

Speculation::Speculation(Emitter &emitter, ArrayRef<size_t> slots, Channel channel)
    : emitter(emitter), slots(slots), channel(channel) {
  values = llvm::map_to_vector(slots, [&](size_t slot) { return emitter.frame().slots[slot]; });
  // A generator of random numbers needs no profile, so a loop that draws is compiled only once.
  auto isUnsure = [&](Value value) {
    std::optional<Fact> fact = isObject(value) ? emitter.facts().about(value) : std::nullopt;
    return fact ? !emitter.host().isRandomSource(fact->type) : isObject(value);
  };
  if (llvm::none_of(values, isUnsure))
    return;
  if (emitter.policy().isHot)
    profile = emitter.host().profile(emitter.frame().function,
                                     probeOf(emitter.frame().instruction, channel));
  profile.inputs.resize(values.size(), std::vector<Sighting>());
  // An input with no sightings means that the site never ran. At a loop header that did run, it
  // only means that the variable was unboxed then.
  bool isUnseen =
      (channel == Channel::Operands || profile.count == 0) &&
      llvm::any_of(llvm::zip(values, profile.inputs), [&](auto input) {
        auto [value, sightings] = input;
        return isObject(value) && !emitter.facts().about(value) && sightings && sightings->empty();
      });
  emitter.progress().setCold(isUnseen ||
                             (profile.count > 0 && profile.count < emitter.policy().runsToInline));
  // Keep probing sites that may call Python code: where this function is inlined less may be known,
  // and a rare call may become common.
  bool mayCall = emitter.instruction().op == bytecode::Op::Call ||
                 llvm::any_of(profile.inputs, [&](const auto &sightings) {
                   return sightings && llvm::any_of(*sightings, [&](const Sighting &seen) {
                            return seen.kind == Sighting::Instance &&
                                   emitter.host().isMutableClass(seen.object);
                          });
                 });
  if (isUnseen || !emitter.policy().isHot ||
      (emitter.progress().isCold() && mayCall && channel == Channel::Operands &&
       emitter.instruction().op != bytecode::Op::GetAttr))
    observe(emitter, values, channel);
}

Speculation Speculation::onTop(Emitter &emitter, unsigned count) {
  size_t size = emitter.frame().slots.size();
  return {emitter, llvm::to_vector(llvm::seq(size - count, size))};
}

bool Speculation::isAlwaysNumeric(unsigned input) const {
  if (candidates(input).size() != 1)
    return false;
  const Sighting &only = profile.inputs[input]->front();
  return only.kind == Sighting::Native && only.type.kind != ValueType::None;
}

SmallVector<size_t> Speculation::candidates(unsigned input) const {
  if (!isObject(values[input]) || profile.inputs.empty() || !profile.inputs[input])
    return {};
  auto all = llvm::to_vector(llvm::seq(profile.inputs[input]->size()));
  if (input != 1 || !firstSighting)
    return all;
  auto paired = llvm::filter_to_vector(all, [&](size_t index) {
    return (profile.pairs & Profile::pairBit(*firstSighting, index)) != 0;
  });
  return paired.empty() ? all : paired;
}

void Speculation::narrow(ArrayRef<unsigned> inputs, llvm::function_ref<void()> body,
                         size_t mostCases) {
  if (inputs.empty() || isGeneric(emitter)) {
    body();
    return;
  }
  unsigned input = inputs.front();
  SmallVector<size_t> sightings = candidates(input);
  std::optional<Fact> fact = emitter.facts().about(values[input]);
  if (fact && fact->unboxed)
    emitter.frames().replaceSlot(slots[input], fact->unboxed);
  // Knowing a callable's class does not say which function it is, so that still needs a guard.
  bool isCallable = llvm::any_of(sightings, [&](size_t index) {
    return (*profile.inputs[input])[index].kind >= Sighting::Identity;
  });
  if ((fact && (fact->unboxed || !isCallable)) || sightings.empty() ||
      sightings.size() > mostCases) {
    narrow(inputs.drop_front(), body, mostCases);
    return;
  }
  bool isCold = emitter.progress().isCold();
  tryEach(input, sightings, [&] {
    emitter.progress().setCold(isCold);
    narrow(inputs.drop_front(), body, mostCases / sightings.size());
  });
}

void Speculation::tryEach(unsigned input, ArrayRef<size_t> sightings,
                          llvm::function_ref<void()> body) {
  const Sighting &sighting = (*profile.inputs[input])[sightings.front()];
  auto matched = [&] {
    if (input == 0) {
      firstSighting = sightings.front();
      callee.reset();
    }
    adopt(input, sighting);
    body();
  };
  Value condition = matches(values[input], sighting);
  if (sightings.size() > 1) {
    // Made before the branch, so that the arms share it.
    checkpoint(emitter);
    choose(emitter, condition, matched, [&] { tryEach(input, sightings.drop_front(), body); });
    return;
  }
  // A miss notes only objects. Passing other values would keep them alive for nothing.
  expect(emitter, condition,
         llvm::map_to_vector(
             values, [&](Value value) { return isObject(value) ? value : emitter.ir().none(); }),
         channel);
  matched();
}

Value Speculation::matches(Value object, const Sighting &sighting) {
  auto against = [&](Primitive primitive, ObjectId other) {
    return callPrimitive(emitter, primitive, {object, emitter.ir().known(other)});
  };
  switch (sighting.kind) {
  case Sighting::Instance:
    return against(Primitive::HasClass, sighting.object);
  case Sighting::Identity:
    return isSame(emitter, object, sighting.object);
  case Sighting::Function:
    return against(Primitive::IsLike, sighting.object);
  case Sighting::Method:
    return against(Primitive::IsBound, sighting.object);
  case Sighting::Native:
    break;
  }
  if (sighting.type.kind == ValueType::None)
    return isSame(emitter, object, NoneId);
  if (sighting.type.kind == ValueType::Bool || sighting.type.kind == ValueType::Float)
    return against(Primitive::HasClass, emitter.host().builtinClass(sighting.type.str()));
  if (sighting.type == ValueType::integer(smallIntBound))
    return callPrimitive(emitter, Primitive::IsSmallInt, object);
  return emitter.create<py::MatchesOp>(object, py::toType(emitter.ir().context(), sighting.type));
}

void Speculation::adopt(unsigned input, const Sighting &sighting) {
  Value object = values[input];
  if (sighting.kind == Sighting::Instance) {
    withClass(emitter, object, sighting.object);
  } else if (sighting.kind == Sighting::Identity) {
    emitter.frames().replaceSlot(slots[input], emitter.ir().known(sighting.object));
  } else if (sighting.kind != Sighting::Native) {
    if (input == 0)
      callee = sighting;
  } else if (sighting.type.kind == ValueType::None || sighting.type.kind == ValueType::Bool) {
    emitter.frames().replaceSlot(slots[input], sighting.type.kind == ValueType::None
                                                   ? emitter.ir().none()
                                                   : isSame(emitter, object, TrueId));
  } else {
    Type type = py::toType(emitter.ir().context(), sighting.type);
    Value value = sighting.type == ValueType::integer(smallIntBound)
                      ? callPrimitive(emitter, Primitive::IntValue, object)
                      : unbox(emitter, object, type);
    if (py::isDistinct(type))
      emitter.identity().define(value, object);
    if (std::optional<ObjectId> itsClass = classOf(emitter, value))
      emitter.facts().add(object, {*itsClass, false, value});
    emitter.frames().replaceSlot(slots[input], value);
  }
}

} // namespace pvjit::frontend
