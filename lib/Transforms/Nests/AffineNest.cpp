#include "AffineNest.h"

#include "Transforms/TransformTuning.h"

#include "mlir/Dialect/Affine/Analysis/AffineAnalysis.h"
#include "mlir/Dialect/Affine/Analysis/Utils.h"

using namespace mlir;
using affine::AffineForOp;

namespace pvjit {
namespace {

constexpr llvm::StringLiteral statementAttribute = "statement",
                              dependent = "an iteration may use an element that another writes";

py::RangeLengthOp unitRangeOf(const Loop &loop) {
  auto range = loop.length().getDefiningOp<py::RangeLengthOp>();
  return range && py::constantInt64(range.getStep()) == 1 ? range : nullptr;
}

/// With such bounds the last iteration is the last in any order, and so remembers the same values.
bool followsOneLoopAtMost(AffineExpr bound, unsigned depth, unsigned symbols) {
  auto followed = llvm::filter_to_vector(
      llvm::seq(depth), [&](unsigned loop) { return bound.isFunctionOfDim(loop); });
  return followed.empty() ||
         (followed.size() == 1 &&
          simplifyAffineExpr(bound - getAffineDimExpr(followed[0], bound.getContext()), depth,
                             symbols)
              .isSymbolicOrConstant());
}

} // namespace

AffineNest::AffineNest(const Band &band) : band(band), slopes(*band.loops.front()) {
  context.loadDialect<affine::AffineDialect, func::FuncDialect>();
}

bool AffineNest::isStatement(Operation *op) { return op->hasAttr(statementAttribute); }

Value AffineNest::startOf(unsigned loop) const {
  py::RangeLengthOp range = loop > 0 ? unitRangeOf(*band.loops[loop]) : nullptr;
  return range ? range.getStart() : nullptr;
}

AffineExpr AffineNest::symbolFor(Value value) {
  const auto *found =
      llvm::find_if(symbols, [&](Value known) { return isSameExpression(known, value); });
  auto number = unsigned(found - symbols.begin());
  if (found == symbols.end())
    symbols.push_back(value);
  return getAffineSymbolExpr(number, &context);
}

AffineExpr AffineNest::positionOf(unsigned loop) {
  AffineExpr variable = getAffineDimExpr(loop, &context);
  return loop > 0 ? variable - bounds[loop].first : variable;
}

AffineExpr AffineNest::expressionOf(Value value, bool isBound, unsigned depthLeft) {
  if (!isWord(value))
    return {};
  if (std::optional<int64_t> constant = py::constantInt64(value);
      constant && llvm::isInt<24>(*constant))
    return getAffineConstantExpr(*constant, &context);
  for (unsigned loop : llvm::seq(unsigned(bounds.size())))
    if (value == band.loops[loop]->position())
      return positionOf(loop);

  auto inner = [&](Value operand) {
    return depthLeft > 0 ? expressionOf(operand, isBound, depthLeft - 1) : AffineExpr();
  };
  AffineExpr result;
  if (auto index = value.getDefiningOp<py::IndexOp>()) {
    // One that moves has been shown not to be negative.
    if (!slopes.isInvariant(value) || !py::boundOf(index.getIndex().getType()).isSigned)
      result = inner(index.getIndex());
  } else if (auto widen = value.getDefiningOp<py::WidenOp>()) {
    result = inner(widen.getInput());
  } else if (auto convert = value.getDefiningOp<py::ConvertOp>();
             convert && keepsInteger(convert)) {
    result = inner(convert.getInput());
  } else if (auto binary = value.getDefiningOp<py::BinaryOp>();
             binary && llvm::is_contained({BinaryKind::Add, BinaryKind::Sub, BinaryKind::Mul},
                                          binary.getKind())) {
    AffineExpr a = inner(binary.getLhs()), b = a ? inner(binary.getRhs()) : a;
    auto isSmall = [&](AffineExpr factor) {
      auto constant = dyn_cast<AffineConstantExpr>(factor);
      return constant && std::abs(constant.getValue()) <= (isBound ? 1 : 16);
    };
    if (b && binary.getKind() != BinaryKind::Mul)
      result = binary.getKind() == BinaryKind::Add ? a + b : a - b;
    else if (b && (isSmall(a) || isSmall(b)))
      result = a * b;
  }
  return !result && slopes.isInvariant(value) ? symbolFor(value) : result;
}

bool AffineNest::findBounds() {
  const Loop &outermost = *band.loops.front();
  if (!slopes.isInvariant(outermost.length()) || !isWord(outermost.length()))
    return false;
  AffineExpr first = symbolFor(outermost.preheader->getTerminator()->getOperand(0));
  bounds.emplace_back(first, symbolFor(outermost.length()));
  for (const Loop *loop : llvm::drop_begin(band.loops)) {
    py::RangeLengthOp range = unitRangeOf(*loop);
    Value stop = range ? range.getStop() : loop->length();
    AffineExpr lower = range ? expressionOf(range.getStart(), /*isBound=*/true)
                             : getAffineConstantExpr(0, &context);
    // MLIR would do away with a loop of constant length that it is still being asked about.
    AffineExpr upper = py::constantInt64(stop) ? symbolFor(stop) : expressionOf(stop, true);
    auto depth = unsigned(bounds.size());
    for (AffineExpr *bound : {&lower, &upper}) {
      if (!*bound)
        return false;
      *bound = simplifyAffineExpr(*bound, depth, symbols.size());
      if (!followsOneLoopAtMost(*bound, depth, symbols.size()))
        return false;
      isRectangular &= bound->isSymbolicOrConstant();
    }
    bounds.emplace_back(lower, upper);
  }
  return true;
}

/// Keeps the accesses to arrays that are written, and numbers those arrays.
bool AffineNest::sortArrays() {
  std::vector<Raised> all;
  for (auto [number, statement] : llvm::enumerate(band.statements))
    for (const Access &access : statement.accesses)
      all.push_back({access, number});
  Dependences aliases(*band.loops.front(), slopes);
  for (Raised &each : all)
    for (auto [number, store] : llvm::enumerate(all)) {
      Dependences::Relation relation = store.access.isStore()
                                           ? aliases.relate(store.access, each.access)
                                           : Dependences::Relation::Apart;
      if (relation == Dependences::Relation::Unknown)
        return false;
      if (relation == Dependences::Relation::SameArray && each.array == 0)
        each.array = unsigned(number) + 1;
    }
  llvm::copy_if(all, std::back_inserter(accesses), std::mem_fn(&Raised::array));
  return !aliases.needsTests() && accesses.size() <= tuning::reorderedAccesses;
}

/// A subscript that is not affine is the variable of a loop of its own, and so may be anything.
Operation *AffineNest::buildAccess(OpBuilder builder, const Raised &raised,
                                   ArrayRef<AffineExpr> subscripts, SmallVector<Value> variables,
                                   Value array) {
  Location nowhere = builder.getUnknownLoc();
  SmallVector<AffineExpr> results(subscripts);
  for (AffineExpr &subscript : results)
    if (!subscript) {
      auto any = AffineForOp::create(builder, nowhere, 0, int64_t(1) << axisBound.bits);
      builder.setInsertionPointToStart(any.getBody());
      subscript = builder.getAffineDimExpr(variables.size());
      variables.push_back(any.getInductionVar());
    }
  AffineMap map = AffineMap::get(variables.size(), symbols.size(), results, &context);
  llvm::append_range(variables, whole.getArguments().take_front(symbols.size()));
  if (raised.access.isStore())
    return affine::AffineStoreOp::create(builder, nowhere, whole.getArgument(0), array, map,
                                         variables);
  return affine::AffineLoadOp::create(builder, nowhere, array, map, variables);
}

void AffineNest::build() {
  auto subscripts = llvm::map_to_vector(accesses, [&](const Raised &raised) {
    return llvm::map_to_vector(raised.access.indices,
                               [&](Value index) { return expressionOf(index, /*isBound=*/false); });
  });
  OpBuilder builder(&context);
  Location nowhere = builder.getUnknownLoc();
  SmallVector<Type> types(symbols.size(), builder.getIndexType());
  DenseMap<unsigned, unsigned> arrays;
  for (const Raised &raised : accesses)
    if (arrays.try_emplace(raised.array, types.size()).second)
      types.push_back(MemRefType::get(
          SmallVector<int64_t>(raised.access.indices.size(), ShapedType::kDynamic), types.front()));
  module = ModuleOp::create(nowhere);
  builder.setInsertionPointToEnd(module->getBody());
  whole = func::FuncOp::create(builder, nowhere, "nest", builder.getFunctionType(types, {}));
  builder.setInsertionPointToEnd(whole.addEntryBlock());

  SmallVector<AffineForOp> loops;
  auto variables = [&](unsigned depth) {
    return llvm::map_to_vector(ArrayRef(loops).take_front(depth),
                               [](AffineForOp loop) -> Value { return loop.getInductionVar(); });
  };
  for (auto [number, statement] : llvm::enumerate(band.statements)) {
    if (auto depth = unsigned(loops.size()); depth < statement.depth) {
      auto boundOf = [&](AffineExpr bound) {
        SmallVector<Value> operands = variables(depth);
        llvm::append_range(operands, whole.getArguments().take_front(symbols.size()));
        AffineMap map = AffineMap::get(depth, symbols.size(), bound);
        affine::canonicalizeMapAndOperands(&map, &operands);
        return std::pair(map, operands);
      };
      auto [lower, lowerOperands] = boundOf(bounds[depth].first);
      auto [upper, upperOperands] = boundOf(bounds[depth].second);
      loops.push_back(
          AffineForOp::create(builder, nowhere, lowerOperands, lower, upperOperands, upper));
    }
    builder.setInsertionPoint(loops[statement.depth - 1].getBody()->getTerminator());
    UnrealizedConversionCastOp::create(builder, nowhere, types.front(), variables(statement.depth))
        ->setAttr(statementAttribute, builder.getIndexAttr(int64_t(number)));
    for (auto [raised, own] : llvm::zip(accesses, subscripts))
      if (raised.statement == number)
        raised.op = buildAccess(builder, raised, own, variables(statement.depth),
                                whole.getArgument(arrays[raised.array]));
  }
}

/// False if a dependence would be broken by running each statement's iterations in turn.
bool AffineNest::analyse(const Raised &from, const Raised &to) {
  const Statement &source = band.statements[from.statement];
  bool isInBody = &source == &band.body() && from.statement == to.statement;
  // Another statement would repeat such a load, after the store.
  bool isRepeated = &source != &band.body() && !from.access.isStore() &&
                    Band::isNeededElsewhere(from.access.op->getResult(0), source);
  bool isForbidden = from.statement > to.statement || isRepeated;
  if (!isInBody && !isForbidden)
    return true;
  unsigned common = std::min(source.depth, band.statements[to.statement].depth);
  // One level more is within an iteration.
  for (unsigned level = 1; level <= common + (isRepeated && &from < &to ? 1 : 0); ++level) {
    SmallVector<affine::DependenceComponent, 2> components;
    affine::DependenceResult result = affine::checkMemrefAccessDependence(
        affine::MemRefAccess(from.op), affine::MemRefAccess(to.op), level, nullptr, &components);
    if (affine::noDependence(result))
      continue;
    if (isForbidden || !affine::hasDependence(result))
      return false;
    Dependence &dependence = dependences.emplace_back();
    // MLIR gives the lowest int64 for no bound.
    for (const affine::DependenceComponent &component : ArrayRef(components).take_front(common))
      dependence.least.push_back(component.lb == INT64_MIN ? std::nullopt : component.lb);
    dependence.isChain =
        level == common && components[common - 1].ub == 1 && !to.access.isStore() &&
        infoOf(cast<py::ArrayType>(to.access.array.getType()).getDtype()).category >=
            Category::Float;
  }
  return true;
}

StringRef AffineNest::raise() {
  if (!findBounds())
    return "the bounds of an inner loop are irregular";
  if (!sortArrays())
    return dependent;
  build();
  for (const Raised &from : accesses)
    for (const Raised &to : accesses)
      if (from.array == to.array && (from.access.isStore() || to.access.isStore()) &&
          !analyse(from, to))
        return dependent;
  return "";
}

Block &AffineNest::isolate(size_t statement) {
  func::FuncOp copy = whole.clone();
  module->push_back(copy);
  copy.walk([&](Operation *op) {
    auto number = op->getAttrOfType<IntegerAttr>(statementAttribute);
    auto loop = dyn_cast<AffineForOp>(op);
    if (number ? size_t(number.getInt()) != statement
               : isa<affine::AffineLoadOp, affine::AffineStoreOp>(op) ||
                     (loop && loop.getBody()->without_terminator().empty()))
      op->erase();
  });
  return copy.front();
}

SmallVector<AffineForOp> loopsOf(Block &block) {
  SmallVector<AffineForOp> loops;
  for (Block *inside = &block; isa<AffineForOp>(inside->front()); inside = loops.back().getBody())
    loops.push_back(cast<AffineForOp>(inside->front()));
  return loops;
}

} // namespace pvjit
