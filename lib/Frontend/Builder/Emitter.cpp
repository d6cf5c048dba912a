// The frame, its stack, constants and exits.
#include "Frontend/Calls/InlinedGenerators.h"

namespace pvjit::frontend {
namespace {

void orderAsDropped(llvm::MutableArrayRef<Value> operands, bytecode::Op op,
                    const bytecode::Behaviour &behaviour) {
  using bytecode::Op;
  bool isOperator = llvm::is_contained({Op::Binary, Op::InPlace, Op::GetItem}, op);
  if (!(isOperator ? behaviour.operatorsDropInReverse : behaviour.dropsInReverse))
    return;
  std::ranges::reverse(operands);
  // There the bounds go together, with the slice that was made of them.
  if (op == Op::SetSlice || (op == Op::GetSlice && !behaviour.operatorsDropInReverse))
    std::swap(operands[0], operands[1]);
}

} // namespace

namespace {

/// A method is a pack of its receiver.
bool isOnlyRead(Value array) {
  return llvm::all_of(array.getUsers(), [](mlir::Operation *user) {
    return isa<py::ElementOp, py::StateOp>(user) ||
           (isa<py::PackOp>(user) && py::isLazy(user->getResult(0).getType(), LazyKind::Method) &&
            isOnlyRead(user->getResult(0)));
  });
}

} // namespace

Emitter::Emitter(mlir::func::FuncOp function, Host &host, Decisions &decisions, Findings &findings)
    : host(host), decisions(decisions), findings(findings),
      builder(function.getLoc(), function.getContext()), function(function) {
  // The entry block holds only constants, so that they dominate every use.
  builder.setInsertionPointToEnd(function.addEntryBlock());
  mlir::Block *body = newBlock();
  create<mlir::cf::BranchOp>(body);
  builder.setInsertionPointToEnd(body);
}

void Emitter::moveTo(unsigned index) {
  frame().instruction = index;
  mlir::LocationAttr place;
  for (const Frame &each : path.frames) {
    // The column is the function, for the remarks of passes.
    auto line =
        mlir::FileLineColLoc::get(builder.getContext(), each.info->file,
                                  each.code().instructions[each.instruction].line, each.function);
    mlir::LocationAttr own = mlir::NameLoc::get(builder.getStringAttr(each.info->name), line);
    place = place ? mlir::CallSiteLoc::get(own, place) : own;
  }
  builder.setLoc(place);
  forgetState();
  path.materialized.clear();
  isCold = false;
}

const bytecode::Instruction &Emitter::instruction() {
  return frame().code().instructions[frame().instruction];
}

Feedback::Generality Emitter::generality() {
  return host.feedback(frame().function, frame().instruction).generality;
}

bool Emitter::expectsFailure() {
  return isGeneric() || host.feedback(frame().function, frame().instruction).raises ||
         host.profile(frame().function, probeOf(frame().instruction, Channel::Operands))
             .isUnreliable;
}

bool Emitter::inLoop() {
  return directFunction || llvm::any_of(path.frames, [](const Frame &frame) {
           return frame.code().blocks[frame.code().blockOf[frame.instruction]].inLoop();
         });
}

bool Emitter::isPrecise() { return !inLoop() || !host.mayOmitWarnings(); }

void Emitter::remark(Remark::Kind kind, std::string text) {
  findings.remarks.insert({frame().function, instruction().line, kind, std::move(text)});
}

SmallVector<Value> Emitter::top(unsigned count) {
  return SmallVector<Value>(ArrayRef<Value>(frame().slots).take_back(count));
}

void Emitter::push(Value value) {
  frame().slots.push_back(value);
  forgetState();
}

Value Emitter::pop() {
  forgetState();
  return frame().slots.pop_back_val();
}

void Emitter::replaceTop(unsigned count, Value result) {
  if (!isReachable())
    return;
  SmallVector<Value> operands = top(count);
  frame().slots.pop_back_n(count);
  forgetState();
  // Each evaluation makes an object of its own, though the constant is shared.
  if (auto shared = result ? result.getDefiningOp<py::ConstantOp>() : nullptr;
      shared && py::numberCountOf(result.getType()) > 0 &&
      constants.lookup({result.getType(), shared.getValueAttr()}) == result)
    result = mlir::OpBuilder(shared).clone(*shared)->getResult(0);
  if (result)
    push(result);
  if (operands.size() > 1)
    orderAsDropped(operands, instruction().op, frame().code().behaviour);
  for (Value operand : operands)
    if (mayFinalise(operand) || isInlinedGenerator(operand))
      // What goes into a tuple lives on in it.
      if (auto pack = result ? result.getDefiningOp<py::PackOp>() : nullptr;
          !pack || !llvm::is_contained(pack.getFields(), operand))
        release(operand);
  finalise();
}

bool Emitter::mayFinalise(Value value) {
  auto isInSlot = [&](const Frame &frame) { return llvm::is_contained(frame.slots, value); };
  if (!py::holdsObject(value.getType()) || llvm::is_contained(path.held, value) ||
      py::isBorrowedBox(value.getDefiningOp()) || llvm::any_of(path.allFrames(), isInSlot))
    return false;
  if (auto pack = value.getDefiningOp<py::PackOp>())
    return llvm::any_of(pack.getFields(), [&](Value field) { return mayFinalise(field); });
  auto fact = path.facts.find(value);
  return fact == path.facts.end() ||
         !(fact->second.unboxed || fact->second.type == host.builtinClass("str"));
}

void Emitter::noteEffect() {
  path.checkpoint = nullptr;
  path.held.clear();
}

void Emitter::forgetWhatMayChange() {
  noteEffect();
  for (auto &entry : llvm::make_early_inc_range(path.facts))
    if (entry.second.isMutable)
      path.facts.erase(entry.first);
}

void Emitter::disturb() {
  forgetWhatMayChange();
  path.dirty = true;
  if (directFunction && host.isHot())
    learn(decisions.framedFunctions, *directFunction);
}

void Emitter::release(Value value) {
  if (isInlinedGenerator(value))
    closeGenerator(*this, value);
  if (endMayBeSeen(value))
    create<py::KeepAliveOp>(value);
  auto array = dyn_cast<py::ArrayType>(value.getType());
  if (mayFinalise(value) || (array && !array.getMayBeView() && mayBeWatched(value) &&
                             !llvm::is_contained(flatten(), value)))
    noteReplaced();
}

void Emitter::noteReplaced() {
  disturb();
  path.mayHaveFinalisers = true;
}

void Emitter::finalise() {
  if (!std::exchange(path.mayHaveFinalisers, false))
    return;
  if (directFunction)
    learn(decisions.framedFunctions, *directFunction);
  // A finaliser may find its caller without numbers, which saves keeping them at hand.
  create<py::FinaliseOp>(stateWith([&](Value value) {
    auto array = dyn_cast<py::ArrayType>(value.getType());
    bool isThere = array ? !array.getMayBeView()
                         : isa<py::KnownType, py::NoneType>(value.getType()) ||
                               llvm::any_of(py::alternativesOf(value.getType()),
                                            llvm::IsaPred<py::ObjectType>) ||
                               py::isLazy(value.getType(), LazyKind::Cell);
    return isThere ? value : unbound();
  }));
}

void Emitter::drop(Value value) {
  release(value);
  finalise();
}

Value Emitter::constant(Type type, mlir::Attribute value) {
  Value &cached = constants[{type, value}];
  if (!cached) {
    auto atEntry = mlir::OpBuilder::atBlockTerminator(&function.front());
    cached = py::ConstantOp::create(atEntry, function.getLoc(), type, value);
  }
  return cached;
}

Value Emitter::integer(const llvm::APInt &value) {
  return constant(type<py::IntType>(py::boundOf(value)), py::intAttribute(builder, value));
}

Value Emitter::real(double value) {
  return constant(type<py::FloatType>(), builder.getF64FloatAttr(value));
}

Value Emitter::valueOf(ObjectId object) {
  Constant value = host.constant(object);
  Type itsType = py::toType(builder.getContext(), value.type);
  switch (value.type.kind) {
  case ValueType::Bool:
    return boolean(!value.integer.isZero());
  case ValueType::Int:
  case ValueType::Float: {
    Value &number = numbers[object];
    if (!number) {
      mlir::Operation *shared =
          (value.type.kind == ValueType::Int ? integer(value.integer) : real(value.real))
              .getDefiningOp();
      identity.define(number = mlir::OpBuilder(shared).clone(*shared)->getResult(0), known(object));
    }
    return number;
  }
  case ValueType::Complex:
  case ValueType::Scalar: {
    Value number = value.type.kind == ValueType::Complex
                       ? create<py::ComplexOp>(real(value.real), real(value.imag))
                       : unbox(box(known(object)), itsType);
    identity.define(number, known(object));
    return number;
  }
  case ValueType::Tuple: {
    auto items = llvm::map_to_vector(value.items, [&](ObjectId item) { return valueOf(item); });
    auto pack = tuple(items).getDefiningOp<py::PackOp>();
    pack.setObject(object);
    return pack;
  }
  default:
    return singleton(itsType);
  }
}

Value Emitter::captured(const Binding &binding) {
  Value &cached = capturedValues[binding.word];
  if (!cached) {
    auto atEntry = mlir::OpBuilder::atBlockTerminator(&function.front());
    cached = py::CapturedOp::create(atEntry, function.getLoc(),
                                    py::toType(builder.getContext(), binding.type), binding.word);
    noteArgument(cached, binding.firstNumber);
  }
  return cached;
}

void Emitter::noteArgument(Value value, unsigned firstNumber) {
  identity.define(value, llvm::map_to_vector(
                             llvm::seq(py::numberCountOf(value.getType())), [&](unsigned index) {
                               return singleton(type<py::LazyType>(
                                   LazyKind::Argument, firstNumber + index, ArrayRef<Type>()));
                             }));
}

Value Emitter::tuple(ArrayRef<Value> fields) {
  auto types = llvm::to_vector(mlir::ValueRange(fields).getTypes());
  return create<py::PackOp>(type<py::TupleType>(types), fields, nullptr);
}

Value Emitter::lazy(LazyKind kind, int64_t detail, ArrayRef<Value> fields) {
  auto types = llvm::to_vector(mlir::ValueRange(fields).getTypes());
  return create<py::PackOp>(type<py::LazyType>(kind, detail, types), fields, nullptr);
}

Value Emitter::field(Value composite, unsigned index) { return identity.partOf(composite, index); }

SmallVector<Value> Emitter::fields(Value composite) {
  return llvm::map_to_vector(llvm::seq<unsigned>(py::fieldsOf(composite.getType()).size()),
                             [&](unsigned index) { return field(composite, index); });
}

Value Emitter::select(Value condition, Value ifTrue, Value ifFalse) {
  if (std::optional<bool> known = constantBool(condition))
    return *known ? ifTrue : ifFalse;
  Type joined = py::join(ifTrue.getType(), ifFalse.getType());
  return create<py::SelectOp>(condition, coerce(ifTrue, joined), coerce(ifFalse, joined));
}

Value Emitter::pick(Value condition, Value ifTrue, Value ifFalse) {
  if (std::optional<bool> known = constantBool(condition))
    return *known ? ifTrue : ifFalse;
  Type joined = py::join(ifTrue.getType(), ifFalse.getType());
  if (py::numberCountOf(joined) == 0)
    return select(condition, ifTrue, ifFalse);
  if (identity.boxesHere()) {
    // Only the one that is chosen has to be boxed.
    choose(condition, [&] { push(ifTrue); }, [&] { push(ifFalse); });
    return pop();
  }
  identity.beforePassing(ifTrue);
  identity.beforePassing(ifFalse);
  Value result = select(condition, ifTrue, ifFalse);
  NumberOrigins origins = identity.originsOf(ifTrue, joined);
  for (auto [origin, other] : llvm::zip(origins, identity.originsOf(ifFalse, joined)))
    if (Type carrier = identity.carrierOf(origin, identity.carrierOf(other, nullptr));
        origin != other)
      origin = isObject(origin ? origin : condition) && isObject(other ? other : condition) &&
                       isa<py::UnionType>(carrier)
                   ? create<py::SelectOp>(condition, origin, other)
                   : create<py::SelectOp>(condition, identity.carry(origin, carrier),
                                          identity.carry(other, carrier));
  identity.define(result, origins);
  identity.notePassed(ifTrue, result);
  identity.notePassed(ifFalse, result);
  return result;
}

Value Emitter::logicalNot(Value condition) {
  return select(condition, boolean(false), boolean(true));
}

/// Whether Python code could tell when an array in it dies. A temporary that has only been read,
/// and that no other variable has, cannot have been seen.
bool Emitter::mayBeWatched(Value value) {
  if (!decisions.arraysEscape || !py::holdsArray(value.getType()))
    return false;
  size_t holders = 0;
  for (const Frame &frame : path.allFrames())
    holders += llvm::count(frame.slots, value);
  return !value.getDefiningOp<py::CollectOp>() || holders > 1 ||
         value.getParentBlock() != builder.getInsertionBlock() || !isOnlyRead(value);
}

bool Emitter::endMayBeSeen(Value value) {
  return py::holdsObject(value.getType()) || mayBeWatched(value);
}

void Emitter::forgetState() { currentState = nullptr; }

Value Emitter::state() {
  if (!currentState)
    currentState = stateWith([&](Value value) { return identity.forState(value); });
  return currentState;
}

Value Emitter::stateWith(llvm::function_ref<Value(Value)> shown) {
  SmallVector<int32_t> frames, slots, marked;
  llvm::MapVector<Value, int> indices;
  llvm::SmallDenseMap<Value, int, 16> done;
  auto indexOf = [&](Value value) {
    auto [entry, isNew] = done.try_emplace(value, -1);
    if (Value its = isNew ? shown(value) : nullptr; its && !isa<py::UnboundType>(its.getType()))
      entry->second = indices.try_emplace(its, indices.size()).first->second;
    return entry->second;
  };
  for (const Frame &frame : llvm::concat<Frame>(path.frames, path.waiting)) {
    if (frame.generator && indexOf(frame.generator) >= 0)
      marked.append({indexOf(frame.generator), int(frames.size() / 4)});
    frames.append({int(frame.function), int(frame.instruction), int(frame.localCount()),
                   int(frame.slots.size() - frame.localCount())});
    size_t first = slots.size();
    llvm::append_range(slots, llvm::map_range(frame.slots, indexOf));
    for (auto [local, cell] : frame.bareCells)
      marked.append({indexOf(cell), std::exchange(slots[first + local], indexOf(cell))});
  }
  for (Value pin : path.pins)
    indices.try_emplace(pin, indices.size());
  auto unlessEmpty = [&](ArrayRef<int32_t> numbers) {
    return numbers.empty() ? nullptr : builder.getDenseI32ArrayAttr(numbers);
  };
  size_t running = path.frames.size() * 4;
  return create<py::StateOp>(ArrayRef(frames).take_front(running), slots,
                             llvm::to_vector(indices.keys()), mlir::ValueRange(), nullptr,
                             unlessEmpty(ArrayRef(frames).drop_front(running)),
                             unlessEmpty(marked));
}

void Emitter::guard(Value condition, ExitReason reason) {
  if (constantBool(condition) != true)
    create<py::GuardOp>(condition, state(), reason);
}

void Emitter::exit(ExitReason reason) {
  create<py::ExitOp>(state(), reason);
  builder.clearInsertionPoint();
}

void Emitter::recheckAssumptions() {
  if (std::exchange(path.dirty, false))
    create<py::AssumeOp>(path.checkpoint = state(), mlir::ValueRange());
}

Value Emitter::checkpoint() {
  return path.checkpoint ? path.checkpoint : path.checkpoint = state();
}

void Emitter::expect(Value condition, ArrayRef<Value> inputs, Channel channel) {
  if (constantBool(condition) != true)
    create<py::ExpectOp>(
        condition, checkpoint(),
        ArrayRef<int32_t>{int(frame().function), int(probeOf(frame().instruction, channel))},
        inputs);
}

void Emitter::observe(ArrayRef<Value> inputs, Channel channel) {
  create<py::ObserveOp>(
      ArrayRef<int32_t>{int(frame().function), int(probeOf(frame().instruction, channel))}, inputs);
  findings.observes = path.isObserving = true;
}

void Emitter::finish() {
  identity.finish(function.getArguments());
  SmallVector<Value> arrays;
  for (Value value : llvm::make_second_range(capturedValues))
    if (py::holdsArray(value.getType()))
      arrays.push_back(value);
  function.walk([&](py::AssumeOp op) { op.getArraysMutable().append(arrays); });
  function.walk([&](py::PollOp op) { op.getArraysMutable().append(arrays); });
}

std::optional<ObjectId> knownObject(Value value) {
  auto known = dyn_cast<py::KnownType>(value.getType());
  return known ? std::optional(known.getId()) : std::nullopt;
}

std::optional<bool> constantBool(Value value) {
  auto constant = value.getDefiningOp<py::ConstantOp>();
  if (!constant || !py::isBool(value.getType()))
    return std::nullopt;
  return cast<mlir::BoolAttr>(constant.getValueAttr()).getValue();
}

} // namespace pvjit::frontend
