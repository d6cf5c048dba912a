// Generates both sides of each primitive from its record in Primitives.td.
#include "llvm/ADT/SmallVectorExtras.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/CommandLine.h"
#include "llvm/TableGen/Main.h"
#include "llvm/TableGen/Record.h"
#include "llvm/TableGen/TableGenBackend.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

namespace {

using llvm::Record;

std::string text(const Record *record, llvm::StringRef field) {
  return record->getValueAsString(field).str();
}

bool mayRaise(const Record *primitive) { return text(primitive, "failure") == "Raises"; }
bool hasEntry(const Record *primitive) {
  return mayRaise(primitive) && !primitive->getValueAsBit("hasNoEntry");
}

std::string functionOf(const Record *primitive) { return "pvjit" + primitive->getName().str(); }
std::string symbolOf(const Record *primitive) {
  return functionOf(primitive) + (hasEntry(primitive) ? "Entry" : "");
}

/// The parts of a C function's text that depend on its parameters.
struct Signature {
  explicit Signature(const Record *primitive)
      : result(text(primitive->getValueAsDef("result"), "cType")) {
    if (mayRaise(primitive)) {
      add("void *", "native");
      add("uint32_t", "site");
    }
    for (const Record *parameter : primitive->getValueAsListOfDefs("parameters")) {
      std::string name = fmt::format("operand{}", names.size());
      bool isVariadic = parameter->getValueAsBit("isVariadic");
      add(text(parameter, "cType"), name);
      if (isVariadic)
        add("int64_t", "count");
      if (text(parameter, "cType").ends_with('*') && !parameter->getValueAsBit("isOptional"))
        nullTests.push_back(isVariadic ? fmt::format("hasNull({}, count)", name) : "!" + name);
    }
  }

  void add(const std::string &type, const std::string &name) {
    types.push_back(type);
    names.push_back(name);
    declarations.push_back(type + " " + name);
  }

  std::string result;
  std::vector<std::string> types, names, declarations, nullTests;
};

std::string nameOf(const Record *primitive) { return primitive->getName().str() + ","; }

std::string rowOf(const Record *primitive) {
  auto listOf = [&](llvm::StringRef field, auto spell) {
    return llvm::join(llvm::map_to_vector(primitive->getValueAsListOfDefs(field), spell), ", ");
  };
  auto storage = [](const Record *each) { return "Storage::" + each->getName().str(); };
  auto parameter = [](const Record *each) { return "Parameter::" + text(each, "kind"); };
  auto builtins = llvm::map_to_vector(primitive->getValueAsListOfStrings("builtins"),
                                      [](llvm::StringRef name) { return '"' + name.str() + '"'; });
  const Record *result = primitive->getValueAsDef("result");
  return fmt::format(
      R"({{Primitive::{0}, "{0}", "{1}", {{{2}}}, Result::{3}, {{{4}, {5}}}, "{6}", {{{7}}}, {{{8}}}, )"
      R"({9}, {10}, {11}, Failure::{12}, "{13}", {{{14}}}, {15}}},)",
      primitive->getName().str(), symbolOf(primitive), listOf("parameters", parameter),
      text(result, "kind"), result->getValueAsInt("width"), result->getValueAsBit("isSigned"),
      text(result, "className"), listOf("reads", storage), listOf("writes", storage),
      primitive->getValueAsBit("isObservable"), primitive->getValueAsBit("isSlow"),
      primitive->getValueAsBit("mayFree"), text(primitive, "failure"), text(primitive, "slowName"),
      fmt::join(builtins, ", "), primitive->getValueAsInt("optionalCount"));
}

std::string prototypesOf(const Record *primitive) {
  Signature signature(primitive);
  auto declare = [&](const std::string &name) {
    return fmt::format("{} {}({});", signature.result, name,
                       signature.types.empty() ? "void" : llvm::join(signature.types, ", "));
  };
  return declare(functionOf(primitive)) + (hasEntry(primitive) ? declare(symbolOf(primitive)) : "");
}

/// Uses the helpers of runtime/Helpers/Entries.cpp.
std::string entryOf(const Record *primitive) {
  if (!hasEntry(primitive))
    return "";
  Signature signature(primitive);
  return fmt::format(
      "{0} {1}({2}) {{\n  if ({3})\n    return failure<{0}>();\n{4}"
      "  return finish(native, site, {5}({6}));\n}}",
      signature.result, symbolOf(primitive), fmt::join(signature.declarations, ", "),
      signature.nullTests.empty() ? "false" : llvm::join(signature.nullTests, " || "),
      primitive->getValueAsBit("showsFrames") ? "  pvjitEnterPython(native, site);\n" : "",
      functionOf(primitive), fmt::join(signature.names, ", "));
}

template <std::string (*Spell)(const Record *)>
void forEach(const llvm::RecordKeeper &records, llvm::raw_ostream &output) {
  for (const Record *primitive : records.getAllDerivedDefinitions("Primitive"))
    output << Spell(primitive) << "\n";
}

const llvm::TableGen::Emitter::Opt generators[] = {
    {"gen-names", forEach<nameOf>, "The cases of the enumeration"},
    {"gen-table", forEach<rowOf>, "The compiler's table"},
    {"gen-prototypes", forEach<prototypesOf>, "The C prototypes"},
    {"gen-entries", forEach<entryOf>, "The entries of those that may run Python code"}};

} // namespace

int main(int argc, char **argv) {
  llvm::cl::ParseCommandLineOptions(argc, argv);
  return llvm::TableGenMain(argv[0], llvm::TableGenMainFn());
}
