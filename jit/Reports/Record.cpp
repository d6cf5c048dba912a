#include "pvjit/Record.h"

#include "llvm/Support/JSON.h"

#include <fmt/format.h>

namespace pvjit {
namespace {

constexpr const char *statusNames[] = {"COMPILED_FULL", "COMPILED_PARTIAL",
                                       "COMPATIBILITY_EXECUTED", "FAILED"};
constexpr const char *oracleNames[] = {"not_run", "passed", "inconclusive", "mismatch"};
constexpr const char *tierNames[] = {"public", "unvalidated", "none"};

llvm::json::Value textOrNull(const std::string &text) {
  return text.empty() ? llvm::json::Value(nullptr) : llvm::json::Value(text);
}

/// Why the function is less than fully compiled, or "".
std::string shortfallOf(const Record &record) {
  switch (record.status()) {
  case Status::Failed:
    return "Oracle mismatch: compiled result differs from CPython";
  case Status::CompatibilityExecuted:
    return record.fallbackReason.empty() ? "it has not been called" : record.fallbackReason;
  case Status::CompiledPartial:
    return record.unsupportedFeatures.empty() ? "a callee needed a real frame"
                                              : record.unsupportedFeatures.front();
  case Status::CompiledFull:
    break;
  }
  return "";
}

/// The shortfall, and why the oracle has no verdict.
std::string reasonOf(const Record &record) {
  std::string shortfall = shortfallOf(record);
  const std::string &detail = record.verdict.detail;
  if (record.status() == Status::Failed || !record.compiled || detail.empty())
    return shortfall;
  return shortfall.empty() ? detail : shortfall + "; " + detail;
}

} // namespace

void Verdict::add(OracleStatus finding, std::string itsDetail) {
  // An earlier pass says nothing about a call that could not be checked.
  if (status == OracleStatus::Mismatch || (status != OracleStatus::Passed && finding < status))
    return;
  driftDetected = finding == OracleStatus::Mismatch && hasPassed;
  hasPassed |= finding == OracleStatus::Passed;
  status = finding;
  detail = std::move(itsDetail);
}

Status Record::status() const {
  if (verdict.status == OracleStatus::Mismatch)
    return Status::Failed;
  if (!compiled)
    return Status::CompatibilityExecuted;
  return unsupportedFeatures.empty() && stats.unsupportedExits == 0 ? Status::CompiledFull
                                                                    : Status::CompiledPartial;
}

ClaimTier Record::claimTier() const {
  if (status() == Status::Failed || !compiled || fallbackUsed || verdict.driftDetected)
    return ClaimTier::None;
  return verdict.status == OracleStatus::Passed && stats.nativeCalls > 0 ? ClaimTier::Public
                                                                         : ClaimTier::Unvalidated;
}

std::optional<bool> Record::correct() const {
  if (verdict.status == OracleStatus::Passed || verdict.status == OracleStatus::Mismatch)
    return verdict.status == OracleStatus::Passed;
  return fallbackUsed && stats.nativeCalls == 0 ? std::optional(true) : std::nullopt;
}

std::string Record::toJson() const {
  std::string text;
  llvm::raw_string_ostream stream(text);
  llvm::json::OStream json(stream);
  json.object([&] {
    json.attribute("name", textOrNull(name));
    json.attribute("status", statusNames[int(status())]);
    json.attribute("reason", textOrNull(reasonOf(*this)));
    json.attributeBegin("compile_time_ms");
    json.rawValue(fmt::format("{:.3f}", compileTimeMs));
    json.attributeEnd();
    json.attribute("cpython_oracle_status", oracleNames[int(verdict.status)]);
    json.attribute("fallback_used", fallbackUsed);
    json.attribute("compile_fallback_reason", textOrNull(fallbackUsed ? fallbackReason : ""));
    json.attribute("public_claim_allowed", claimTier() == ClaimTier::Public);
    json.attribute("claim_tier", tierNames[int(claimTier())]);
    json.attribute("unsupported_features", unsupportedFeatures);
    json.attributeObject("correctness", [&] {
      json.attribute("correct", correct());
      json.attribute("drift_detected", verdict.driftDetected);
      json.attribute("overflow_count", stats.overflowCount);
      json.attribute("deopt_count", stats.deoptCount);
      json.attribute("guard_failures", stats.guardFailures);
      json.attribute("first_difference",
                     textOrNull(verdict.status == OracleStatus::Mismatch ? verdict.detail : ""));
    });
  });
  return text;
}

std::string Record::summary() const {
  auto aside = [](const std::string &text) { return text.empty() ? "" : " (" + text + ")"; };
  return fmt::format("Status: {}{}\nOracle: {}{}\nPublic claim allowed: {}\n",
                     statusNames[int(status())], aside(shortfallOf(*this)),
                     oracleNames[int(verdict.status)], aside(verdict.detail),
                     claimTier() == ClaimTier::Public ? "True" : "False");
}

} // namespace pvjit
