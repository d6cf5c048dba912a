// Sends the oracle's findings between processes. Both ends are the same program, so the layout
// needs no description, and it is never stored.
#pragma once

#include "Referee.h"

namespace pvjit::oracle {

class Wire {
public:
  Wire() = default;
  explicit Wire(std::string received) : bytes(std::move(received)), isReading(true) {}

  template <typename... Fields>
  void operator()(Fields &...fields) {
    (transfer(fields), ...);
  }

  std::string bytes;

private:
  void raw(void *data, size_t size) {
    if (isReading)
      position += bytes.copy(static_cast<char *>(data), size, position);
    else
      bytes.append(static_cast<const char *>(data), size);
  }

  template <typename T>
  void transfer(T &value) {
    if constexpr (std::is_trivially_copyable_v<T>) {
      raw(&value, sizeof value);
    } else {
      size_t size = value.size();
      transfer(size);
      value.resize(size);
      if constexpr (std::is_trivially_copyable_v<typename T::value_type>)
        raw(value.data(), size * sizeof(value[0]));
      else
        for (auto &item : value)
          transfer(item);
    }
  }
  void transfer(Snapshot &s) {
    (*this)(s.label, s.key, s.type, s.text, s.element, s.bytes, s.shape, s.children, s.clarity);
  }
  void transfer(Record &r) {
    (*this)(r.name, r.compiled, r.compileTimeMs, r.fallbackReason, r.fallbackUsed,
            r.unsupportedFeatures, r.stats);
  }
  void transfer(Explained &e) { (*this)(e.record, e.details, e.annotations, e.listing); }
  void transfer(GroundTruth &t) { (*this)(t.repr, t.json, t.error, t.hasFailed); }
  void transfer(Run &r) { (*this)(r.call, r.changed, r.contents, r.milliseconds); }
  void transfer(SideReport &r) {
    (*this)(r.runs, r.warmUpRuns, r.truth, r.explained, r.imported, r.excuse, r.hasDrawnEntropy,
            r.hasChangedFiles, r.hasReachedOutside);
  }
  void transfer(Results &t) {
    (*this)(t.explained, t.truth, t.cpythonMs, t.nativeMs, t.warmUpRuns);
  }
  void transfer(Finding &f) {
    (*this)(f.status, f.detail, f.hasPassed, f.needsFreedom, f.hasNativeRecord, f.results);
  }

  size_t position = 0;
  bool isReading = false;
};

template <typename T>
std::string toWire(T &value) {
  Wire wire;
  wire(value);
  return std::move(wire.bytes);
}

template <typename T>
T fromWire(std::string bytes) {
  T value;
  Wire(std::move(bytes))(value);
  return value;
}

} // namespace pvjit::oracle
