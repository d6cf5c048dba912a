"""Searches one function's inputs for a difference, and shrinks it. Runs in a worker."""

import contextlib
import inspect
import time
import warnings
from pathlib import Path

import hypothesis
from hypothesis import configuration

from pvjit.evidence.database import values
from pvjit.evidence.scan import tuning
from pvjit.evidence.scan.differential import DifferentialTester, Outcome, Side
from pvjit.evidence.scan.inputs import Inputs, NoInputsError, inputs_for
from pvjit.evidence.scan.progress import Budget, Progress
from pvjit.evidence.scan.subject import Arguments, Subject, parameters
from pvjit.evidence.subjects import describe


class Stop(BaseException):
    """Not an Exception, which Hypothesis would take for a failure to shrink."""


class DifferenceError(Exception):
    pass


class Search:
    def __init__(self, subject: Subject, budget: Budget, progress: Progress, journal: Path) -> None:
        self.budget, self.progress, self.journal = budget, progress, journal
        self.tester = DifferentialTester(subject, budget.timeout, self.entering)
        self.started = time.monotonic() - progress.seconds
        self.deadline = self.started + budget.time_limit
        self.call_seconds = tuning.CALL_SECONDS if progress.restarts else tuning.FIRST_CALL_SECONDS
        self.usual_seconds = tuning.CALL_SECONDS
        self.shrinks = 0

    def entering(self, side: Side | None) -> None:
        self.progress.side = side
        self.progress.seconds = time.monotonic() - self.started
        self.progress.save(self.journal)

    def attempt(self, arguments: Arguments, seconds: float | None) -> Outcome:
        progress = self.progress
        is_shrinking = progress.outcome is not None
        try:
            progress.running = values.encode(arguments)
        except values.UnrecordableError as error:
            outcome = Outcome("unrecordable", str(error))
        else:
            # Decoded, it is just what a fresh process would be given.
            arguments = values.decode(progress.running)
            outcome = self.tester.run(arguments, seconds, repeats=2 if is_shrinking else 8)
            self.entering(None)
        if outcome.kind in ("difference", "inconclusive"):
            if not is_shrinking:
                self.deadline = time.monotonic() + self.budget.time_limit
            progress.outcome, progress.witness = outcome, progress.running
        if outcome.kind == "inconclusive":
            raise Stop
        if outcome.kind == "too_costly":
            progress.slow.was_slow(arguments)
        elif outcome.kind != "unrecordable":
            progress.slow.was_quick(arguments)
        if not is_shrinking:
            self.count(outcome)
        return outcome

    def count(self, outcome: Outcome) -> None:
        progress = self.progress
        if outcome.kind not in ("agreed", "difference"):
            progress.discarded[outcome.kind] += 1
            progress.causes[outcome.kind] = str(outcome.detail)
            return
        if not progress.inputs:
            # A function that is slow on its simplest input needs longer for them all.
            slowest = self.budget.time_limit / 10
            self.usual_seconds = max(tuning.CALL_SECONDS, min(4 * outcome.seconds, slowest))
        progress.inputs += 1
        progress.native_inputs += outcome.is_native
        progress.completed_inputs += outcome.is_completed

    def attempt_generated(self, arguments: Arguments) -> Outcome:
        progress = self.progress
        if time.monotonic() > self.deadline and (progress.inputs or progress.discarded):
            progress.is_out_of_time = True
            raise Stop
        if progress.slow.should_skip(arguments):
            progress.discarded["too_costly"] += progress.outcome is None
            return Outcome("too_costly")
        outcome = self.attempt(arguments, self.call_seconds)
        self.call_seconds = self.usual_seconds
        return outcome

    def run_samples(self, samples: list[Arguments]) -> None:
        progress = self.progress
        for sample in samples[progress.samples_run :]:
            # Keep half of the time for generated inputs.
            if progress.outcome or progress.seconds > self.budget.time_limit / 2:
                break
            progress.samples_run += 1
            self.attempt(sample, None)

    def generate(self, inputs: Inputs) -> None:
        progress = self.progress
        generated = max(progress.inputs - progress.samples_run, 0)
        has_failed = False

        @hypothesis.seed(self.budget.seed + progress.restarts)
        @hypothesis.settings(
            # Not the default, which depends on the profile that the environment selects.
            hypothesis.settings.get_profile("default"),
            max_examples=max(self.budget.examples - generated, 1),
            database=None,
            deadline=None,
            phases=(hypothesis.Phase.generate, hypothesis.Phase.shrink),
            suppress_health_check=list(hypothesis.HealthCheck),
            report_multiple_bugs=False,
            verbosity=hypothesis.Verbosity.quiet,
        )
        @hypothesis.given(inputs.strategy)
        def agrees(arguments: Arguments) -> None:
            nonlocal has_failed
            self.shrinks += has_failed
            if self.shrinks > tuning.MOST_SHRINKS:
                raise Stop
            kind = self.attempt_generated(arguments).kind
            if kind == "difference":
                has_failed = True
                raise DifferenceError
            hypothesis.assume(kind == "agreed")

        try:
            agrees()
        except (DifferenceError, Stop, hypothesis.errors.Flaky, hypothesis.errors.Unsatisfiable):
            # Whatever was found is in `progress`, and a fresh process will judge it.
            pass
        except Exception as error:
            if progress.inputs or progress.side:
                raise
            raise NoInputsError(f"cannot make inputs: {describe(error)}") from None

    def shrink_integers(self, constrained: frozenset[int]) -> None:
        """Bisects integer arguments towards 0. Hypothesis cannot shrink our edge values, which it
        sees as choices from a list."""
        for index, value in enumerate(values.decode(self.progress.witness)):
            if type(value) is not int or index in constrained:
                continue
            agreeing, differing = 0, value
            while abs(differing - agreeing) > 1:
                middle = (agreeing + differing) // 2
                trying = list(values.decode(self.progress.witness))
                trying[index] = middle
                if self.attempt_generated(tuple(trying)).kind == "difference":
                    differing = middle
                else:
                    agreeing = middle

    def run(self, samples: list[Arguments]) -> None:
        function = self.tester.function
        if inspect.iscoroutinefunction(function) or inspect.isasyncgenfunction(function):
            raise NoInputsError("it is asynchronous")
        if not parameters(function):
            self.run_samples([()])
            return
        # A generated string may be taken for the name of a file to write.
        with contextlib.chdir(self.journal.parent):
            self.run_samples(samples)
            inputs = inputs_for(function, samples, self.tester.is_candidate)
            self.generate(inputs)
            if self.progress.outcome and self.progress.outcome.kind == "difference":
                self.shrink_integers(inputs.constrained)


def search(
    subject: Subject, budget: Budget, samples: list[object], progress: Progress, journal: Path
) -> Progress:
    # Hypothesis writes caches even without a database.
    configuration.set_hypothesis_home_dir(journal.parent / "hypothesis")
    warnings.simplefilter("ignore", hypothesis.errors.HypothesisWarning)
    try:
        Search(subject, budget, progress, journal).run([values.decode(each) for each in samples])
    except NoInputsError as error:
        progress.why_no_inputs = str(error)
    except Stop:
        pass
    return progress
