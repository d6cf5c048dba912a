#define Py_BUILD_CORE_MODULE
#include <Python.h>

#include <internal/pycore_runtime.h>

/// Where the allocator of objects is kept, or null. Its place differs between patch releases.
const void *pvjitFindAllocator(void) {
#if PY_VERSION_HEX >= 0x030C0000
  enum { Farthest = 4096 };
  PyMemAllocatorEx allocator;
  PyMem_GetAllocator(PYMEM_DOMAIN_OBJ, &allocator);
  for (const char *at = (const char *)&_PyRuntime; at < (const char *)&_PyRuntime + Farthest;
       at += sizeof(void *))
    if (memcmp(at, (const char *)&allocator, sizeof allocator) == 0)
      return at;
#endif
  return NULL;
}

/// In C, since some versions' headers declare this function without its linkage.
int pvjitTracesAllocations(void) {
  enum { IsOff = -2 };
  return PyTraceMalloc_Untrack(0, 0) != IsOff;
}
