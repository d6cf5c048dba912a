#include "Merging.h"

#include "Boxing.h"
#include "Composites.h"
#include "DeadLocals.h"

namespace pvjit::frontend {
namespace {

/// The inlined generators that are not waiting at one place on every edge.
SmallVector<Value> generatorsThatDiffer(ArrayRef<Edge> edges) {
  llvm::MapVector<std::pair<Value, unsigned>, size_t> counts;
  for (const Edge &edge : edges)
    for (const Frame &frame : edge.path.frames.waiting())
      ++counts[{frame.generator, frame.instruction}];
  SmallVector<Value> generators;
  for (auto [place, count] : counts)
    if (count != edges.size())
      generators.push_back(place.first);
  return generators;
}

/// Gives a block the arguments for origins that differ between its edges.
class OriginMerger {
public:
  OriginMerger(Emitter &emitter, ArrayRef<Value> merged, const llvm::BitVector &dead)
      : identity(emitter.identity()), merged(merged) {
    for (auto [slot, value] : llvm::enumerate(merged))
      if (!dead[slot] && py::numberCountOf(value.getType()) > 0 &&
          llvm::none_of(slots, [&](size_t other) { return merged[other] == value; }))
        slots.push_back(slot);
  }

  void addEdge(ArrayRef<Value> values) {
    NumberOrigins &own = edges.emplace_back();
    for (size_t slot : slots)
      own.append(identity.originsOf(values[slot], merged[slot].getType()));
    carriers.resize(own.size());
    for (auto [origin, carrier] : llvm::zip(own, carriers))
      carrier = identity.carrierOf(origin, carrier);
  }

  void addArguments(mlir::Block *block) {
    result = edges.front();
    for (auto [index, carrier] : llvm::enumerate(carriers))
      if (llvm::all_of(edges,
                       [&](const NumberOrigins &own) { return own[index] == result[index]; }))
        carrier = nullptr;
      else
        result[index] = block->addArgument(carrier, result[index] ? result[index].getLoc()
                                                                  : merged.front().getLoc());
  }

  void addOperands(size_t edge, SmallVector<Value> &operands) {
    for (auto [origin, carrier] : llvm::zip(edges[edge], carriers))
      if (carrier)
        operands.push_back(identity.carry(origin, carrier));
  }

  void finish(mlir::Block *block) {
    ArrayRef<Value> rest = result;
    for (size_t slot : slots) {
      ArrayRef<Value> own = rest.take_front(py::numberCountOf(merged[slot].getType()));
      rest = rest.drop_front(own.size());
      if (Value(merged[slot]).getParentBlock() == block)
        identity.define(merged[slot], own);
      else if (!own.equals(identity.originsOf(merged[slot])))
        identity.update(merged[slot], own);
    }
  }

private:
  Identity &identity;
  ArrayRef<Value> merged;
  SmallVector<size_t> slots;
  std::vector<NumberOrigins> edges;
  SmallVector<Type> carriers;
  NumberOrigins result;
};

void rememberWhatDiffers(Emitter &emitter, llvm::MutableArrayRef<Edge> edges) {
  auto frameAt = [](const AbstractFrames &each, size_t number) -> const Frame & {
    size_t waiting = each.waiting().size();
    return number < waiting ? each.waiting()[number] : each.running()[number - waiting];
  };
  const AbstractFrames &first = edges.front().path.frames;
  std::vector<std::pair<size_t, unsigned>> differing;
  for (size_t number = 0; number < first.waiting().size() + first.running().size(); ++number)
    for (unsigned local = 0; local < frameAt(first, number).localCount(); ++local)
      if (llvm::any_of(edges, [&](Edge &edge) {
            return frameAt(edge.path.frames, number).slots[local] !=
                   frameAt(first, number).slots[local];
          }))
        differing.emplace_back(number, local);
  // For each differing local: whether it is dead on every edge, can be remembered on every edge,
  // and has been remembered on any.
  llvm::BitVector areDead(differing.size(), true), canBe = areDead, haveBeen(differing.size());
  for (bool isDeciding : {true, false})
    for (Edge &edge : differing.empty() ? decltype(edges)() : edges) {
      emitter.resume(std::move(edge));
      for (auto [index, place] : llvm::enumerate(differing))
        if (const Frame &owner = frameAt(emitter.frames(), place.first); isDeciding) {
          areDead[index] = areDead[index] && emitter.frames().isDead(owner, place.second);
          canBe[index] =
              canBe[index] && areDead[index] && mayRemember(emitter, owner, place.second);
          haveBeen[index] = haveBeen[index] || isRemembered(owner.slots[place.second]);
        } else if (canBe[index]) {
          remember(emitter, owner, place.second);
        } else if (haveBeen[index]) {
          emitter.decisions().add(emitter.decisions().carriedLocals,
                                  {owner.function, place.second});
        }
      edge = emitter.suspend();
    }
}

} // namespace

SmallVector<Value> flatten(Emitter &emitter) {
  SmallVector<Value> values;
  for (const Frame &frame : emitter.frames().all())
    for (Value slot : frame.slots)
      values.append(py::isLazy(slot.getType(), LazyKind::Iterator) ? fieldsOf(emitter, slot)
                                                                   : SmallVector<Value>{slot});
  return values;
}

llvm::BitVector deadSlots(Emitter &emitter) {
  llvm::BitVector dead;
  for (const Frame &frame : emitter.frames().all())
    for (auto [index, slot] : llvm::enumerate(frame.slots))
      dead.resize(dead.size() + (py::isLazy(slot.getType(), LazyKind::Iterator) ? 2 : 1),
                  emitter.frames().isDead(frame, index));
  return dead;
}

void unflatten(Emitter &emitter, ArrayRef<Value> values) {
  for (const Frame &frame : emitter.frames().all())
    for (Value &slot : emitter.frames().edit(frame).slots) {
      bool isIterator = py::isLazy(slot.getType(), LazyKind::Iterator);
      slot = isIterator ? emitter.ir().lazy(LazyKind::Iterator, 0, values.take_front(2))
                        : values.front();
      values = values.drop_front(isIterator ? 2 : 1);
    }
}

void materializeShared(Emitter &emitter, llvm::function_ref<bool(size_t)> isArgument) {
  SmallVector<Value> values = flatten(emitter);
  llvm::BitVector dead = deadSlots(emitter);
  for (auto [index, value] : llvm::enumerate(values)) {
    if (!isArgument(index))
      continue;
    // A value in several slots must stay one object, and die once, so allocate it before the merge.
    if (hasIdentity(value.getType()) &&
        llvm::count(py::holdsObject(value.getType()) ? values : emitter.frames().liveValues(),
                    value) > 1)
      materialize(emitter, value);
    else if (!dead[index])
      emitter.identity().beforePassing(value);
  }
}

void merge(Emitter &emitter, llvm::MutableArrayRef<Edge> edges) {
  if (edges.size() <= 1) {
    edges.empty() ? emitter.ir().endPath() : emitter.resume(std::move(edges.front()));
    return;
  }
  std::vector<SmallVector<Value>> incoming(edges.size());
  auto differs = [&](size_t slot) {
    return llvm::any_of(incoming, [&](auto &values) { return values[slot] != incoming[0][slot]; });
  };
  auto onEachEdge = [&](llvm::function_ref<void(SmallVector<Value> &)> action) {
    for (auto [edge, values] : llvm::zip(edges, incoming)) {
      emitter.resume(std::move(edge));
      action(values);
      edge = emitter.suspend();
    }
  };
  // A comprehension's handler may find either its iterator or its container in one slot.
  auto isIterator = [](const Edge &edge, size_t slot) {
    return py::isLazy(edge.path.frames.current().slots[slot].getType(), LazyKind::Iterator);
  };
  auto mixed = llvm::filter_to_vector(
      llvm::seq(edges.front().path.frames.current().slots.size()), [&](size_t slot) {
        return llvm::any_of(edges, [&](const Edge &edge) {
          return isIterator(edge, slot) != isIterator(edges.front(), slot);
        });
      });
  SmallVector<Value> unshared = generatorsThatDiffer(edges);
  onEachEdge([&](SmallVector<Value> &values) {
    for (Value generator : unshared)
      if (emitter.frames().findWaiting(generator))
        box(emitter, generator);
    for (size_t slot : mixed)
      emitter.frames().replaceSlot(slot, shareable(emitter, emitter.frame().slots[slot]));
  });
  rememberWhatDiffers(emitter, edges);
  llvm::BitVector dead;
  onEachEdge([&](SmallVector<Value> &values) {
    values = flatten(emitter);
    dead = deadSlots(emitter);
  });
  onEachEdge([&](SmallVector<Value> &values) {
    materializeShared(emitter, differs);
    values = flatten(emitter);
  });

  mlir::Block *block = emitter.ir().newBlock();
  SmallVector<Value> merged = incoming[0];
  SmallVector<size_t> argumentSlots;
  SmallVector<std::pair<Value, Fact>> inherited;
  for (size_t slot : llvm::make_filter_range(llvm::seq(merged.size()), differs)) {
    Type joined;
    for (auto &values : incoming)
      joined = py::join(joined, values[slot].getType());
    merged[slot] = block->addArgument(joined, emitter.ir().location());
    argumentSlots.push_back(slot);
    Fact fact = edges.front().path.facts.about(incoming[0][slot]).value_or(Fact());
    if (fact.type != 0 && !fact.unboxed && llvm::all_of(llvm::zip(edges, incoming), [&](auto each) {
          return std::get<0>(each).path.facts.about(std::get<1>(each)[slot]) == fact;
        }))
      inherited.emplace_back(merged[slot], fact);
  }
  // Coercing may box a number, so it comes before the origins are looked at.
  std::vector<SmallVector<Value>> operands;
  onEachEdge([&](SmallVector<Value> &values) {
    operands.push_back(llvm::map_to_vector(argumentSlots, [&](size_t slot) {
      emitter.identity().notePassed(values[slot], merged[slot]);
      return coerce(emitter, values[slot], merged[slot].getType());
    }));
  });
  OriginMerger origins(emitter, merged, dead);
  onEachEdge([&](SmallVector<Value> &values) { origins.addEdge(values); });
  origins.addArguments(block);
  size_t number = 0;
  onEachEdge([&](SmallVector<Value> &) {
    origins.addOperands(number, operands[number]);
    emitter.create<mlir::cf::BranchOp>(block, operands[number++]);
  });

  emitter.resume({block, edges.front().path});
  for (const Edge &edge : edges) {
    emitter.effects().meet(edge.path.effects);
    emitter.facts().meet(edge.path.facts);
    emitter.origins().meet(edge.path.origins);
  }
  for (auto [object, fact] : inherited)
    emitter.facts().add(object, fact);
  origins.finish(block);
  unflatten(emitter, merged);
}

} // namespace pvjit::frontend
