/* Selects the architecture's method of reading a hardware counter in user space. Each file defines:
 *
 *   is_register_access_allowed()   false if the kernel will not grant access
 *   REGISTER_ACCESS_HINT           the message for that case
 *   request_register_access(attr)  requests access for an event
 *   get_register_handle(index)     a non-zero handle for the mapped page's non-zero index
 *   read_register(handle, shift)   the counter, sign-extended from its low 64 - shift % 64 bits
 *
 * For the specialised routines of the fast path, whose registers have the usual width:
 *
 *   PATTERN_SHIFT                              the shift of that width
 *   REGISTER_PATTERN_COUNT                     the number of register assignments with their own
 * code FOR_EACH_REGISTER_PATTERN(apply, argument) apply(argument, pattern) for each of them
 *   find_register_pattern(indices, count)      the best pattern for these indices of mapped pages
 *   read_pattern_register(pattern, i, &handle) register i of that pattern
 *
 * HYBRID_GENERAL_REGISTERS and HYBRID_FIXED_REGISTERS are the numbers of registers that can be read
 * on every core type of a hybrid CPU.
 *
 * Check the page's sequence counter after a read, and also before it, because reading a register
 * that the thread no longer has may trap. */
#ifndef PMC_LIB_COMPONENT_REGISTER_H
#define PMC_LIB_COMPONENT_REGISTER_H

#include <linux/perf_event.h>
#include <stddef.h>
#include <stdint.h>

#if defined(__x86_64__)
#include "component/register_x86_64.h"
#elif defined(__aarch64__)
#include "component/register_aarch64.h"
#else
#include "component/register_generic.h"
#endif

#endif
