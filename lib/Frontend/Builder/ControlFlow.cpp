// Forks paths and joins them again.
#include "Frontend/Calls/InlinedGenerators.h"

namespace pvjit::frontend {

namespace {

/// The inlined generators that are not waiting at one place on every edge.
SmallVector<Value> generatorsThatDiffer(ArrayRef<Edge> edges) {
  llvm::MapVector<std::pair<Value, unsigned>, size_t> counts;
  for (const Edge &edge : edges)
    for (const Frame &frame : edge.path.waiting)
      ++counts[{frame.generator, frame.instruction}];
  SmallVector<Value> generators;
  for (auto [place, count] : counts)
    if (count != edges.size())
      generators.push_back(place.first);
  return generators;
}

template <typename Map>
void keepCommon(Map &map, const Map &other) {
  for (auto &entry : llvm::make_early_inc_range(map))
    if (other.lookup(entry.first) != entry.second)
      map.erase(entry.first);
}

/// Gives a block the arguments for origins that differ between its edges.
class OriginMerger {
public:
  OriginMerger(Emitter &emitter, ArrayRef<Value> merged, const llvm::BitVector &dead)
      : identity(emitter.identity), merged(merged) {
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

} // namespace

mlir::Block *Emitter::newBlock() { return &function.getBody().emplaceBlock(); }

Edge Emitter::suspend() {
  Edge edge{builder.getInsertionBlock(), path};
  builder.clearInsertionPoint();
  return edge;
}

void Emitter::resume(Edge edge) {
  builder.setInsertionPointToEnd(edge.block);
  path = std::move(edge.path);
  forgetState();
}

Edge Emitter::branch(Value condition) {
  mlir::Block *ifTrue = newBlock();
  mlir::Block *ifFalse = newBlock();
  create<mlir::cf::CondBranchOp>(condition, ifTrue, ifFalse);
  builder.setInsertionPointToEnd(ifTrue);
  return {ifFalse, path};
}

SmallVector<Value> Emitter::flatten() {
  SmallVector<Value> values;
  for (Frame &frame : path.allFrames())
    for (Value slot : frame.slots)
      values.append(py::isLazy(slot.getType(), LazyKind::Iterator) ? fields(slot)
                                                                   : SmallVector<Value>{slot});
  return values;
}

llvm::BitVector Emitter::deadSlots() {
  llvm::BitVector dead;
  for (Frame &frame : path.allFrames())
    for (auto [index, slot] : llvm::enumerate(frame.slots))
      dead.resize(dead.size() + (py::isLazy(slot.getType(), LazyKind::Iterator) ? 2 : 1),
                  isDead(frame, index));
  return dead;
}

void Emitter::unflatten(ArrayRef<Value> values) {
  for (Frame &frame : path.allFrames())
    for (Value &slot : frame.slots) {
      bool isIterator = py::isLazy(slot.getType(), LazyKind::Iterator);
      slot = isIterator ? lazy(LazyKind::Iterator, 0, values.take_front(2)) : values.front();
      values = values.drop_front(isIterator ? 2 : 1);
    }
  forgetState();
}

void Emitter::materializeShared(llvm::function_ref<bool(size_t)> isArgument) {
  SmallVector<Value> values = flatten();
  llvm::BitVector dead = deadSlots();
  for (auto [index, value] : llvm::enumerate(values)) {
    if (!isArgument(index))
      continue;
    // What holds objects has to die once, however many variables have it.
    if (hasIdentity(value.getType()) &&
        llvm::count(py::holdsObject(value.getType()) ? values : liveValues(), value) > 1)
      materialize(value);
    else if (!dead[index])
      identity.beforePassing(value);
  }
}

void Emitter::rememberWhatDiffers(llvm::MutableArrayRef<Edge> edges) {
  auto frameAt = [](Path &each, size_t number) -> Frame & {
    return number < each.waiting.size() ? each.waiting[number]
                                        : each.frames[number - each.waiting.size()];
  };
  Path &first = edges.front().path;
  std::vector<std::pair<size_t, unsigned>> differing;
  for (size_t number = 0; number < first.waiting.size() + first.frames.size(); ++number)
    for (unsigned local = 0; local < frameAt(first, number).localCount(); ++local)
      if (llvm::any_of(edges, [&](Edge &edge) {
            return frameAt(edge.path, number).slots[local] != frameAt(first, number).slots[local];
          }))
        differing.emplace_back(number, local);
  // For each, whether it is dead, can be remembered, and has been, on every edge or on any.
  llvm::BitVector areDead(differing.size(), true), canBe = areDead, haveBeen(differing.size());
  for (bool isDeciding : {true, false})
    for (Edge &edge : differing.empty() ? decltype(edges)() : edges) {
      resume(std::move(edge));
      for (auto [index, place] : llvm::enumerate(differing))
        if (Frame &owner = frameAt(path, place.first); isDeciding) {
          areDead[index] = areDead[index] && isDead(owner, place.second);
          canBe[index] = canBe[index] && areDead[index] && mayRemember(owner, place.second);
          haveBeen[index] = haveBeen[index] || isRemembered(owner.slots[place.second]);
        } else if (canBe[index]) {
          remember(owner, place.second);
        } else if (haveBeen[index]) {
          learn(decisions.carriedLocals, {owner.function, place.second});
        }
      edge = suspend();
    }
}

void Emitter::merge(llvm::MutableArrayRef<Edge> edges) {
  if (edges.size() <= 1) {
    edges.empty() ? builder.clearInsertionPoint() : resume(std::move(edges.front()));
    return;
  }
  std::vector<SmallVector<Value>> incoming(edges.size());
  auto differs = [&](size_t slot) {
    return llvm::any_of(incoming, [&](auto &values) { return values[slot] != incoming[0][slot]; });
  };
  auto onEachEdge = [&](llvm::function_ref<void(SmallVector<Value> &)> action) {
    for (auto [edge, values] : llvm::zip(edges, incoming)) {
      resume(std::move(edge));
      action(values);
      edge = suspend();
    }
  };
  // A comprehension's handler may find either its iterator or its container in one slot.
  auto isIterator = [](const Edge &edge, size_t slot) {
    return py::isLazy(edge.path.frames.back().slots[slot].getType(), LazyKind::Iterator);
  };
  auto mixed = llvm::filter_to_vector(
      llvm::seq(edges.front().path.frames.back().slots.size()), [&](size_t slot) {
        return llvm::any_of(edges, [&](const Edge &edge) {
          return isIterator(edge, slot) != isIterator(edges.front(), slot);
        });
      });
  SmallVector<Value> unshared = generatorsThatDiffer(edges);
  onEachEdge([&](SmallVector<Value> &values) {
    for (Value generator : unshared)
      if (waitingFrameOf(*this, generator))
        box(generator);
    for (size_t slot : mixed)
      replaceSlot(slot, shareable(frame().slots[slot]));
  });
  rememberWhatDiffers(edges);
  llvm::BitVector dead;
  onEachEdge([&](SmallVector<Value> &values) {
    values = flatten();
    dead = deadSlots();
  });
  onEachEdge([&](SmallVector<Value> &values) {
    materializeShared(differs);
    values = flatten();
  });

  mlir::Block *block = newBlock();
  SmallVector<Value> merged = incoming[0];
  SmallVector<size_t> argumentSlots;
  SmallVector<std::pair<Value, Fact>> inherited;
  for (size_t slot : llvm::make_filter_range(llvm::seq(merged.size()), differs)) {
    Type joined;
    for (auto &values : incoming)
      joined = py::join(joined, values[slot].getType());
    merged[slot] = block->addArgument(joined, builder.getLoc());
    argumentSlots.push_back(slot);
    Fact fact = edges.front().path.facts.lookup(incoming[0][slot]);
    if (fact.type != 0 && !fact.unboxed && llvm::all_of(llvm::zip(edges, incoming), [&](auto each) {
          return std::get<0>(each).path.facts.lookup(std::get<1>(each)[slot]) == fact;
        }))
      inherited.emplace_back(merged[slot], fact);
  }
  // Coercing may box a number, so it comes before the origins are looked at.
  std::vector<SmallVector<Value>> operands;
  onEachEdge([&](SmallVector<Value> &values) {
    operands.push_back(llvm::map_to_vector(argumentSlots, [&](size_t slot) {
      identity.notePassed(values[slot], merged[slot]);
      return coerce(values[slot], merged[slot].getType());
    }));
  });
  OriginMerger origins(*this, merged, dead);
  onEachEdge([&](SmallVector<Value> &values) { origins.addEdge(values); });
  origins.addArguments(block);
  size_t number = 0;
  onEachEdge([&](SmallVector<Value> &) {
    origins.addOperands(number, operands[number]);
    create<mlir::cf::BranchOp>(block, operands[number++]);
  });

  resume({block, edges.front().path});
  for (const Edge &edge : edges) {
    path.dirty |= edge.path.dirty;
    path.mayHaveFinalisers |= edge.path.mayHaveFinalisers;
    keepCommon(path.origins, edge.path.origins);
    path.checkedRecursion &= edge.path.checkedRecursion;
    path.isObserving |= edge.path.isObserving;
    if (edge.path.checkpoint != path.checkpoint)
      path.checkpoint = nullptr;
    llvm::erase_if(path.held,
                   [&](Value value) { return !llvm::is_contained(edge.path.held, value); });
    keepCommon(path.facts, edge.path.facts);
    keepCommon(path.materialized, edge.path.materialized);
  }
  path.facts.insert_range(inherited);
  origins.finish(block);
  unflatten(merged);
}

void Emitter::choose(Value condition, llvm::function_ref<void()> ifTrue,
                     llvm::function_ref<void()> ifFalse) {
  if (std::optional<bool> known = constantBool(condition)) {
    (*known ? ifTrue : ifFalse)();
    return;
  }
  Edge otherwise = branch(condition);
  std::vector<Edge> arms;
  auto run = [&](llvm::function_ref<void()> arm) {
    arm();
    if (isReachable())
      arms.push_back(suspend());
  };
  run(ifTrue);
  resume(std::move(otherwise));
  run(ifFalse);
  merge(arms);
}

void Emitter::splitUnbound(size_t slot, llvm::function_ref<void()> body) {
  Value value = frame().slots[slot];
  ArrayRef<Type> alternatives =
      isa<py::UnionType>(value.getType()) ? py::fieldsOf(value.getType()) : ArrayRef<Type>();
  if (llvm::none_of(alternatives, llvm::IsaPred<py::UnboundType>)) {
    body();
    return;
  }
  std::function<void(unsigned)> from = [&](unsigned index) {
    auto held = [&] {
      replaceSlot(slot,
                  isa<py::UnboundType>(alternatives[index]) ? unbound() : field(value, index));
      body();
    };
    index + 1 == alternatives.size()
        ? held()
        : choose(create<py::HoldsOp>(value, index), held, [&] { from(index + 1); });
  };
  from(0);
}

Value Emitter::split(ArrayRef<Value> values, llvm::function_ref<Value(ArrayRef<Value>)> body) {
  const Value *either =
      llvm::find_if(values, [](Value v) { return isa<py::UnionType>(v.getType()); });
  if (either == values.end())
    return body(values);

  std::vector<Edge> arms;
  ArrayRef<Type> alternatives = py::fieldsOf(either->getType());
  for (auto [index, alternative] : llvm::enumerate(alternatives)) {
    std::optional<Edge> rest;
    if (index + 1 < alternatives.size())
      rest = branch(create<py::HoldsOp>(*either, index));
    SmallVector<Value> narrowed(values);
    std::ranges::replace(narrowed, *either, field(*either, index));
    if (Value result = split(narrowed, body); isReachable()) {
      push(result);
      arms.push_back(suspend());
    }
    if (rest)
      resume(std::move(*rest));
  }
  merge(arms);
  return isReachable() ? pop() : nullptr;
}

} // namespace pvjit::frontend
