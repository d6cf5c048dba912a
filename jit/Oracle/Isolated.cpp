// The oracle of the command line.
#include "Referee.h"

namespace pvjit::oracle {

std::optional<Results> runIsolated(Program &program, CallArguments arguments,
                                   const Request &request) {
  Experiment experiment{.program = program,
                        .arguments = arguments,
                        .freedom = request.isConfined ? Freedom::Confined : Freedom::Files,
                        .runs = request.runs,
                        .isTimed = request.isTimed,
                        .isForPeople = true};
  std::optional<Finding> finding = runExperiment(experiment);
  if (finding && finding->needsFreedom && !request.isConfined) {
    experiment.freedom = Freedom::Unlimited;
    finding = runExperiment(experiment);
  }
  if (!finding)
    return std::nullopt;
  if (finding->needsFreedom && request.isConfined)
    finding->detail += ". " + request.advice;
  finding->addTo(program.verdict);

  Results &results = finding->results;
  // The function can still be explained, unless compiling it is what crashed.
  if (!finding->hasNativeRecord && finding->status != OracleStatus::Mismatch) {
    if (!program.compileFor(arguments))
      return std::nullopt;
    results.explained = {program.record(), program.details(), program.annotations(),
                         program.listing()};
  } else if (!finding->hasNativeRecord) {
    results.explained.record = program.record();
  }
  results.explained.record.verdict = program.verdict;
  return std::move(results);
}

} // namespace pvjit::oracle
