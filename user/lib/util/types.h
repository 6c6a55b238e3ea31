/* SPDX-License-Identifier: GPL-2.0 */
/* The kernel's short names and small macros, for userspace. */
#ifndef RTIT_UTIL_TYPES_H
#define RTIT_UTIL_TYPES_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/param.h>

typedef uint8_t u8;
typedef uint16_t u16;
typedef uint32_t u32;
typedef uint64_t u64;
typedef int8_t s8;
typedef int32_t s32;
typedef int64_t s64;

#ifndef ARRAY_SIZE
#define ARRAY_SIZE(a) (sizeof(a) / sizeof((a)[0]))
#endif

#define BIT(n)	       (UINT64_C(1) << (n))
#define likely(x)      __builtin_expect(!!(x), 1)
#define unlikely(x)    __builtin_expect(!!(x), 0)
#define barrier()      asm volatile("" : : : "memory")
#define noinline       __attribute__((__noinline__))
#define fallthrough    __attribute__((__fallthrough__))
#define __maybe_unused __attribute__((__unused__))
#define __used	       __attribute__((__used__))
#define __printf(f, a) __attribute__((__format__(printf, f, a)))

#define container_of(ptr, type, member) ((type *)((char *)(ptr)-offsetof(type, member)))

#define NS_PER_MS UINT64_C(1000000)
#define NS_PER_S  UINT64_C(1000000000)

/* Later than any event. Times are nanoseconds on perf's clock unless their name says TSC. */
#define TIME_NEVER UINT64_MAX

#endif
