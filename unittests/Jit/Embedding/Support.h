#pragma once

#include "pvjit/Engine.h"

#include <stdexcept>

namespace pvjit {

using Doubles = std::vector<double>;

template <typename T>
T valueOf(Result<T> result) {
  if (!result)
    throw std::runtime_error(result.error().type + ": " + result.error().message);
  return std::move(*result);
}

template <typename T>
T call(const Function &function, const std::vector<Value> &arguments = {}) {
  return std::get<T>(valueOf(function.call(arguments)));
}

template <typename T>
Error errorOf(const Result<T> &result) {
  if (result)
    throw std::runtime_error("expected an error");
  return result.error();
}

template <typename Container>
Buffer buffer(Container &elements) {
  return Buffer::of(std::span(elements.data(), elements.size()));
}

inline Engine engine() { return valueOf(Engine::create(PVJIT_PYTHON)); }

} // namespace pvjit
