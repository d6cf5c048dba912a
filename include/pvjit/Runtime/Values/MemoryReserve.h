// Memory that is held back for when an allocation fails at a place that cannot raise.
#pragma once

#ifdef __cplusplus
extern "C" {
#endif
#pragma GCC visibility push(default)

/// Null once it has been spent. Native code must then stop, and not start until it is renewed.
extern void *pvjitMemoryReserve;
/// False if there is still no memory for it.
int pvjitRenewMemoryReserve(void);
/// For a primitive whose allocation has failed, and that will try again. The next poll raises
/// MemoryError. It ends the process if the reserve was not enough.
void pvjitSpendMemoryReserve(void);

#pragma GCC visibility pop
#ifdef __cplusplus
}
#endif
