#include "Precedents.h"

#include "Compile/Environment.h"

namespace pvjit::tiering {
namespace {

/// It leaves out the file and the line, so that an edit elsewhere, or a move, forgets nothing.
std::string keyOf(const CodeCache &cache, PyObject *code) {
  auto *own = reinterpret_cast<PyCodeObject *>(code);
  Ref bytes = Ref::steal(PyCode_GetCode(own));
  PyErr_Clear();
  std::string text = textOf(own->co_qualname) + reprOf(own->co_names);
  if (bytes)
    text.append(PyBytes_AS_STRING(bytes.get()), PyBytes_GET_SIZE(bytes.get()));
  return cache.keyOf(text);
}

constexpr const char *words[] = {"", "optimised", "given back"};

} // namespace

Precedent recall(PyObject *code, const Options &options) {
  std::optional<CodeCache> cache = cacheFor(options, "");
  const auto *word = llvm::find(words, cache ? cache->load(keyOf(*cache, code)).value_or("") : "");
  return word == std::end(words) ? Precedent::None : Precedent(word - words);
}

void remember(PyObject *code, const Options &options, Precedent precedent) {
  if (std::optional<CodeCache> cache = cacheFor(options, ""))
    cache->store(keyOf(*cache, code), words[size_t(precedent)]);
}

} // namespace pvjit::tiering
