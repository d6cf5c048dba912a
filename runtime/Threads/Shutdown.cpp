// As it shuts down, CPython ends a daemon thread with pthread_exit, which unwinds the stack. Our
// destructors must not run then, without the GIL, so the thread sleeps until the process ends.
#include <cstdint>

#include <unistd.h>
#include <unwind.h>

using Personality = _Unwind_Reason_Code(int, _Unwind_Action, uint64_t, _Unwind_Exception *,
                                        _Unwind_Context *);

// The linker's --wrap puts the second in place of the first, for this library's frames alone.
Personality usualPersonality asm("__real___gxx_personality_v0");
[[gnu::used]] Personality parkingPersonality asm("__wrap___gxx_personality_v0");

_Unwind_Reason_Code parkingPersonality(int version, _Unwind_Action actions, uint64_t kind,
                                       _Unwind_Exception *exception, _Unwind_Context *context) {
  if ((actions & _UA_FORCE_UNWIND) == 0)
    return usualPersonality(version, actions, kind, exception, context);
  for (;;)
    pause();
}

// The shared library also does nothing at exit, so that the process can end at once although the
// compiler is at work in the background.
[[gnu::used]] int ignoreAtExit(void (*)(void *), void *, void *) asm("__wrap___cxa_atexit");

int ignoreAtExit(void (*)(void *), void *, void *) { return 0; }
