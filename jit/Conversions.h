// The API's plain structures as Python objects.
#pragma once

#include "pvjit/Record.h"
#include "pvjit/Runtime/Ref.h"

namespace pvjit {

Ref toDict(const Record &record);
Ref toDict(const Stats &stats);
Ref toDict(const Options &options);
/// From keyword arguments. Nothing if an exception is set.
std::optional<Options> parseOptions(PyObject *keywords);
/// False, with an exception set, if one has a value that means nothing.
bool checkOptions(const Options &options);
std::string explanation(const Record &record, const std::string &details);

} // namespace pvjit
