// Gets control at one frame's back edges: by a trace function on 3.11, and by sys.monitoring later.
#include "Internals.h"

#include "pvjit/Runtime/CPython/CPython.h"
#include "pvjit/Runtime/CPython/LiveFrames.h"

#include <opcode.h>

extern "C" void pvjitFreeMonitoringTool(PyThreadState *thread, int tool);
extern "C" void pvjitSetJumpCallback(PyThreadState *thread, PyObject *callback);

namespace pvjit::cpython {
namespace {

/// The GIL guards it.
struct {
  PyThreadState *thread = nullptr;
  LiveFrame frame;
  /// Owned.
  PyObject *code = nullptr;
  LoopHandler handler = nullptr;
} watched;

bool isWatched(LiveFrame frame) { return frame == watched.frame && frame.code() == watched.code; }

#if PY_VERSION_HEX < 0x030C0000

int trace(PyObject * /*self*/, PyFrameObject * /*frame*/, int event, PyObject * /*argument*/) {
  LiveFrame frame = LiveFrame::innermost(PyThreadState_Get());
  if (event == PyTrace_RETURN && isWatched(frame))
    stopWatchingLoops();
  // Every back edge counts as a new line.
  if (event == PyTrace_LINE && isWatched(frame))
    watched.handler(frame, frame.offset());
  return 0;
}

bool setEvents(bool on) {
  // The thread may have ended.
  PyThreadState *thread = PyInterpreterState_ThreadHead(PyInterpreterState_Main());
  while (thread && thread != watched.thread)
    thread = PyThreadState_Next(thread);
  if (!thread || thread->c_tracefunc != (on ? nullptr : trace))
    return false;
  // Not PyEval_SetTrace, which is for this thread only and calls audit hooks.
  PyThreadState_EnterTracing(thread);
  thread->c_tracefunc = on ? trace : nullptr;
  PyThreadState_LeaveTracing(thread);
  return true;
}

#else

/// The events belong to the tool of `sys.setprofile`, which no program can see. Only a public tool
/// can set them, so one is borrowed for a moment.
constexpr int hiddenTool = 6;
constexpr int jumpEvent = 7;

PyObject *jumped(PyObject * /*self*/, PyObject *const *arguments, Py_ssize_t /*count*/) {
  if (LiveFrame frame = LiveFrame::innermost(PyThreadState_Get()); isWatched(frame))
    watched.handler(frame, PyLong_AsLong(arguments[2]));
  Py_RETURN_NONE;
}

/// Monitoring splits 3.12's superinstructions, and nothing there joins them again.
void keepSuperinstructions([[maybe_unused]] bool beforeEvents) {
#if PY_VERSION_HEX < 0x030D0000
  static std::vector<std::pair<_Py_CODEUNIT *, uint8_t>> saved;
  auto *code = reinterpret_cast<PyCodeObject *>(watched.code);
  if (!beforeEvents && !isTracing(PyThreadState_Get()))
    for (auto [unit, opcode] : saved)
      unit->op.code = opcode;
  saved.clear();
  // There a cache entry reads as zero, so it is not taken for an instruction.
  Ref plain = Ref::steal(beforeEvents ? PyCode_GetCode(code) : nullptr);
  for (Py_ssize_t index = 0; plain && index < Py_SIZE(code); ++index)
    if (_Py_CODEUNIT *unit = _PyCode_CODE(code) + index;
        PyBytes_AS_STRING(plain.get())[index * 2] != CACHE &&
        llvm::is_contained({LOAD_FAST__LOAD_FAST, LOAD_FAST__LOAD_CONST, LOAD_CONST__LOAD_FAST,
                            STORE_FAST__LOAD_FAST, STORE_FAST__STORE_FAST},
                           unit->op.code))
      saved.emplace_back(unit, unit->op.code);
#endif
}

template <typename... Arguments>
bool callMonitoring(const char *name, const char *format, Arguments... arguments) {
  static PyObject *monitoring = Py_XNewRef(PySys_GetObject("monitoring"));
  bool worked(Ref::steal(PyObject_CallMethod(monitoring, name, format, arguments...)));
  PyErr_Clear();
  return worked;
}

/// Gives all of one tool's events in the watched code to another.
void moveEvents(int from, int to) {
  auto *code = reinterpret_cast<PyCodeObject *>(watched.code);
  auto move = [&](uint8_t &tools) {
    if ((tools >> from & 1) != 0)
      tools = (tools & ~(1 << from)) | 1 << to;
  };
  move(code->_co_monitoring->local_monitors.tools[jumpEvent]);
  move(code->_co_monitoring->active_monitors.tools[jumpEvent]);
  if (uint8_t *tools = code->_co_monitoring->tools)
    for (uint8_t &each : llvm::MutableArrayRef(tools, Py_SIZE(code)))
      move(each);
}

bool setEvents(bool on) {
  // If a real tool has come since, the events stay. They do nothing for a frame that is not
  // watched.
  constexpr int borrowed = 4;
  if (isTracing(PyThreadState_Get()) || isMonitored(watched.code) ||
      !callMonitoring("use_tool_id", "is", borrowed, "pvjit"))
    return false;
  if (on)
    keepSuperinstructions(/*beforeEvents=*/true);
  else
    moveEvents(hiddenTool, borrowed);
  bool worked =
      callMonitoring("set_local_events", "iOi", borrowed, watched.code, on ? 1 << jumpEvent : 0);
  pvjitFreeMonitoringTool(PyThreadState_Get(), borrowed);
  if (on && worked)
    moveEvents(borrowed, hiddenTool);
  if (!on)
    keepSuperinstructions(/*beforeEvents=*/false);
  return worked;
}

#endif

} // namespace

void prepareToWatchLoops() {
#if PY_VERSION_HEX >= 0x030C0000
  static PyMethodDef definition = {
      "jumped", reinterpret_cast<PyCFunction>(reinterpret_cast<void *>(jumped)), METH_FASTCALL};
  pvjitSetJumpCallback(PyThreadState_Get(), PyCFunction_New(&definition, nullptr));
#endif
}

bool watchLoops(PyThreadState *thread, LiveFrame frame, LoopHandler handler) {
  if (watched.code || isTracing(thread))
    return false;
  watched = {thread, frame, Py_NewRef(frame.code()), handler};
  if (setEvents(true))
    return true;
  Ref::steal(std::exchange(watched, {}).code);
  return false;
}

void stopWatchingLoops() {
  if (watched.code)
    setEvents(false);
  Ref::steal(std::exchange(watched, {}).code);
}

} // namespace pvjit::cpython
