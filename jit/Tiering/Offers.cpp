// What happens when a routine's countdown runs out, at a call or at the turn of a loop.
#include "Baseline/Offers.h"

#include "Baseline/Frames.h"
#include "Dispatch/Driver.h"
#include "HotFunctions.h"
#include "Surveyor.h"
#include "Tiering.h"
#include "TieringTuning.h"

#include "pvjit/Bytecode/Loops.h"

#include "llvm/ADT/SmallVectorExtras.h"

namespace pvjit::baseline {

using namespace tiering;

namespace {

class Offer {
public:
  Offer(PyThreadState *thread, Frame *frame, Routine &routine)
      : thread(thread), frame(frame), routine(routine), spot(routine.body->spot) {}

  /// Whether optimised code should have the frame. If not, the countdown has been set.
  bool isAccepted() {
    constexpr int generatorFlags = CO_GENERATOR | CO_COROUTINE | CO_ASYNC_GENERATOR;
    routine.countdown = tiering::Policy::poll(spot);
    // A generator is optimised with the code that drives it.
    if ((routine.code->co_flags & generatorFlags) != 0) {
      routine.countdown = tuning::ticksBeforeRetry;
      if (Routine *driver = std::exchange(spot.retries, 1) != 0 ? callerOf(frame) : nullptr)
        driver->countdown =
            tiering::Policy::credit(driver->body->spot, driver->countdown,
                                    tuning::ticksBeforeRetry * tuning::stepsPerResumption);
      return false;
    }
    if (isWatching(thread))
      return false;
    if (spot.stage == Spot::Stage::Surveying) {
      Surveyor::begin(thread, frame, routine, nullptr);
      return false;
    }
    if (spot.stage == Spot::Stage::Recording && !mayCompile())
      return false;
    hot = visitor() ? nullptr : &hotFunctionFor(asObject(routine.code));
    program = hot ? hot->program.get() : visitor();
    unit = program->unitOf(functionOf(frame), asObject(routine.code));
    if (!unit || !unit->refusal.empty() || unit->isGivenBack) {
      spot.verdict = unit && unit->isGivenBack ? Spot::Verdict::CallsOut : spot.verdict;
      routine.countdown = INT32_MAX;
      return false;
    }
    // The code may have been recorded for another program.
    if (spot.stage == Spot::Stage::Optimised && unit->isHot && unit->isOnBaseline)
      return true;
    spot.stage = Spot::Stage::Recording;
    Surveyor::begin(thread, frame, routine, program);
    return false;
  }

  std::optional<PyObject *> call() {
    unsigned count = parameterCountOf(asObject(routine.code));
    auto slots = llvm::map_to_vector<8>(llvm::ArrayRef(slotsOf(frame), count),
                                        [](Slot slot) { return objectIn(slot); });
    auto releaseAll = [&] {
      for (unsigned local = 0; local < count; ++local)
        releaseOptional(takeSlot(frame, local));
    };
    std::optional<PyObject *> result;
    if (!run([&] {
          result = program->callOptimised(*unit, {functionOf(frame), slots, releaseAll});
        }))
      return std::nullopt;
    if (hot)
      ++hot->calls;
    link(thread, frame);
    endFrame(thread, frame);
    return result;
  }

  Promotion enterLoop(Step &header) {
    unsigned index = routine.indexOf(header);
    const bytecode::Code &code = unit->code;
    const bytecode::Block &block = code.blocks[code.blockOf[index]];
    if (!block.isLoopHeader() || block.begin != index) {
      routine.countdown = 0;
      return {&header, nullptr};
    }
    if (isHeld())
      return {&header, nullptr};
    const bytecode::Block &outermost = bytecode::outermostLoopAround(code, index);
    if (!unit->continuations.contains(index) &&
        tiering::Policy::awaitsOuterLoop(spot, &outermost == &block)) {
      routine.countdown = 0;
      return {&header, nullptr};
    }
    Promotion promotion{};
    if (run([&] { promotion = lend(header); }) && hot)
      ++hot->loops[code.instructions[outermost.begin].line];
    return promotion;
  }

private:
  /// Whether Python code could see the frame's variables while it is out of the thread's stack.
  bool isHeld() const {
    return (routine.code->co_flags & CO_OPTIMIZED) != 0 &&
           (frame->f_locals || (frame->frame_obj && Py_REFCNT(frame->frame_obj) > 1));
  }

  /// Whether `body` found optimised code to run.
  bool run(llvm::function_ref<void()> body) {
    uint64_t runs = program->runsBegun, exits = program->stats.exits();
    Clock::time_point started = policy().now();
    unsigned uncounted = 0, &running = hot ? hot->running : uncounted;
    ++running;
    body();
    --running;
    if (program->runsBegun == runs)
      return false;
    routine.countdown = policy().noteRun(spot, started, program->stats.exits() != exits);
    return true;
  }

  /// Optimised code has the frame's slots, until the frame ends or that code exits.
  Promotion lend(Step &header) {
    std::vector<Ref> slots(header.height);
    for (auto [height, slot] : llvm::enumerate(slots))
      slot = Ref::steal(height < routine.localCount ? takeSlot(frame, int64_t(height))
                                                    : *stackAt(frame, height));
    Step *next = nullptr;
    auto takeBack = [&](SuspendedFrame &rest, bool needsInterpreter) {
      // This frame cannot adopt the frame object that another has been given.
      if (rest.held || !needsInterpreter)
        return false;
      rest.restoreIterator();
      next = &routine.body->steps[rest.instruction];
      fill(frame, routine, rest.slots);
      return true;
    };
    unlink(thread, frame);
    PyObject *result = program->finishFrame(*unit, functionOf(frame), routine.indexOf(header),
                                            std::move(slots), takeBack);
    link(thread, frame);
    return {next, result};
  }

  PyThreadState *thread;
  Frame *frame;
  Routine &routine;
  Spot &spot;
  HotFunction *hot = nullptr;
  Program *program = nullptr;
  Unit *unit = nullptr;
};

} // namespace

std::optional<PyObject *> offerCall(PyThreadState *thread, Frame *frame, Routine &routine) {
  Offer offer(thread, frame, routine);
  return (routine.code->co_flags & CO_OPTIMIZED) != 0 && offer.isAccepted() ? offer.call()
                                                                            : std::nullopt;
}

Promotion offerLoop(PyThreadState *thread, Frame *frame, Routine &routine, Step &header) {
  Offer offer(thread, frame, routine);
  return offer.isAccepted() ? offer.enterLoop(header) : Promotion{&header, nullptr};
}

} // namespace pvjit::baseline
