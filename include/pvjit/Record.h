// What pvjit reports about a function. This header is part of the embedding API.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#define PVJIT_EXPORT __attribute__((visibility("default")))

namespace pvjit {

/// Settings for testing pvjit itself.
struct Testing {
  /// If not 0, every so many checks exit although they hold.
  unsigned exitPeriod = 0;
  /// Whether a site that keeps exiting is compiled again in a more general form.
  bool learns = true;
  /// Optional passes to leave out, and callees to leave to CPython, by name.
  std::vector<std::string> skippedPasses;
  std::vector<std::string> skippedFunctions;
  /// Whether to use lanes and threads wherever that is legal, however little it gains.
  bool eager = false;
};

struct Options {
  enum class Mode : uint8_t { Auto, Compile, Interpret };
  enum class Verify : uint8_t { Off, First, Always };

  Mode mode = Mode::Auto;
  unsigned maxSpecializations = 8;
  bool fallback = true;
  Verify verify = Verify::Off;
  bool cache = true;
  /// 0 for the cores that the process may use.
  unsigned threads = 0;
  /// The name of a miscompile to plant, for testing the oracle.
  std::string fault;
  /// "py", "mlir", "llvm" or "asm", to keep a listing of each version at that stage.
  std::string emit;
  Testing testing;
  /// Lets a loop release the GIL while it writes arrays that other threads can reach.
  bool nogil = false;
};

struct Stats {
  uint64_t nativeCalls = 0;
  uint64_t completedCalls = 0;
  uint64_t fallbackCalls = 0;
  uint64_t unsupportedExits = 0;
  uint64_t deoptCount = 0;
  uint64_t overflowCount = 0;
  uint64_t guardFailures = 0;
  uint64_t compilations = 0;
  uint64_t cacheHits = 0;

  uint64_t exits() const { return deoptCount + unsupportedExits; }
  /// Changes whenever something is compiled.
  uint64_t versions() const { return compilations + cacheHits; }
};

/// Why no version accepted a call.
struct GuardRecord {
  /// "argument_count", "type", "dtype", "layout", "aliasing" or "assumption".
  std::string guard;
  std::string function;
  std::string argument;
  std::string expected;
  std::string actual;
};

enum class Status : uint8_t { CompiledFull, CompiledPartial, CompatibilityExecuted, Failed };
enum class OracleStatus : uint8_t { NotRun, Passed, Inconclusive, Mismatch };
enum class ClaimTier : uint8_t { Public, Unvalidated, None };

/// What the oracle has found so far.
struct PVJIT_EXPORT Verdict {
  OracleStatus status = OracleStatus::NotRun;
  bool hasPassed = false;
  bool driftDetected = false;
  /// Where the runs differed, or why there is no verdict.
  std::string detail;

  /// Takes in a later finding. Nothing undoes a mismatch.
  void add(OracleStatus finding, std::string itsDetail = {});
};

struct PVJIT_EXPORT Record {
  std::string name;
  /// Whether any native code exists.
  bool compiled = false;
  double compileTimeMs = 0;
  /// Why some or all calls ran in CPython, or "".
  std::string fallbackReason;
  bool fallbackUsed = false;
  /// Each is "line N: construct".
  std::vector<std::string> unsupportedFeatures;
  Verdict verdict;
  Stats stats;

  Status status() const;
  ClaimTier claimTier() const;
  /// Nothing if the oracle has no verdict.
  std::optional<bool> correct() const;
  std::string toJson() const;
  /// The lines `Status:`, `Oracle:` and `Public claim allowed:`.
  std::string summary() const;
};

} // namespace pvjit
