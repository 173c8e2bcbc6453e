/* Small conveniences that the language lacks. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define ARRAY_SIZE(array) (sizeof(array) / sizeof((array)[0]))
#define LIKELY(condition) __builtin_expect(!!(condition), 1)
#define UNLIKELY(condition) __builtin_expect(!!(condition), 0)
#define PRINTF_LIKE(format_index, first) __attribute__((format(printf, format_index, first)))
#define MUST_USE __attribute__((warn_unused_result))
#define UNUSED __attribute__((unused))

/* The step in which memory is fetched ahead. */
#define CACHE_LINE 64

/* NUMBERED(name, __COUNTER__) is a variable that a nested use of the same macro does not shadow. */
#define NUMBERED(name, number) PASTED(name, number)
#define PASTED(first, second) first##second

/* Runs function(&variable) when the variable leaves its scope. */
#define CLEANUP(function) __attribute__((cleanup(function)))

/* Defines destroy##p, for use as CLEANUP(destroy##p) on a pointer that may be NULL. */
#define DEFINE_CLEANUP(type, destroy)                                                                                  \
    static inline void destroy##p(type *pointer) /* NOLINT(bugprone-macro-parentheses) */                              \
    {                                                                                                                  \
        if (*pointer)                                                                                                  \
            destroy(*pointer);                                                                                         \
    }

/* Yields a pointer and clears the variable, so that its CLEANUP leaves the object alone. */
#define TAKE(pointer)                                                                                                  \
    ({                                                                                                                 \
        __auto_type taken_ = (pointer);                                                                                \
        (pointer) = NULL;                                                                                              \
        taken_;                                                                                                        \
    })

/* Without the empty statement, gcc finds that a function which only prefetches has no effect, and drops the call. */
static inline void prefetch(const void *address)
{
    __builtin_prefetch(address);
    __asm__ volatile("");
}

static inline uint64_t min_u64(uint64_t a, uint64_t b)
{
    return a < b ? a : b;
}

static inline uint64_t max_u64(uint64_t a, uint64_t b)
{
    return a > b ? a : b;
}

/* Negative, zero or positive, as qsort wants. */
static inline int compare_u64(uint64_t a, uint64_t b)
{
    return (a > b) - (a < b);
}

/* The alignment is a power of two. */
static inline uint64_t align_up(uint64_t value, uint64_t alignment)
{
    return (value + alignment - 1) & ~(alignment - 1);
}
