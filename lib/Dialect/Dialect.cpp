#include "pvjit/Dialect/TypeRules.h"

#include "mlir/IR/DialectImplementation.h"
#include "llvm/ADT/TypeSwitch.h"

#include "pvjit/Dialect/Dialect.cpp.inc"

#include "pvjit/Dialect/Interfaces.cpp.inc"

namespace pvjit::py {
namespace {

mlir::ParseResult parseDTypeName(mlir::AsmParser &parser, DType &dtype) {
  llvm::StringRef name;
  if (parser.parseKeyword(&name))
    return mlir::failure();
  if (std::optional<DType> named = symbolizeDType(name)) {
    dtype = *named;
    return mlir::success();
  }
  return parser.emitError(parser.getNameLoc(), "there is no numeric dtype named ") << name;
}

void printDTypeName(mlir::AsmPrinter &printer, DType dtype) {
  printer.printKeywordOrString(isNumeric(dtype) ? stringifyDType(dtype) : infoOf(dtype).name);
}

} // namespace
} // namespace pvjit::py

#define GET_TYPEDEF_CLASSES
#include "pvjit/Dialect/Types.cpp.inc"

#define GET_OP_CLASSES
#include "pvjit/Dialect/Ops.cpp.inc"

namespace pvjit::py {

void PyDialect::initialize() {
  addTypes<
#define GET_TYPEDEF_LIST
#include "pvjit/Dialect/Types.cpp.inc"
      >();
  addOperations<
#define GET_OP_LIST
#include "pvjit/Dialect/Ops.cpp.inc"
      >();
}

mlir::Type IntType::parse(mlir::AsmParser &parser) {
  llvm::StringRef text;
  if (parser.parseLess() || parser.parseKeyword(&text) || parser.parseGreater())
    return {};
  IntBound bound{.isSigned = text.consume_front("s")};
  if ((!bound.isSigned && !text.consume_front("u")) || text.getAsInteger(10, bound.bits)) {
    parser.emitError(parser.getNameLoc(), "expected a bound such as s64 or u8");
    return {};
  }
  return get(parser.getContext(), bound);
}

void IntType::print(mlir::AsmPrinter &printer) const {
  printer << '<' << (getIsSigned() ? 's' : 'u') << getBits() << '>';
}

} // namespace pvjit::py
