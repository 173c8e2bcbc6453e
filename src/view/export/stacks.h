/* Summed stacks whose frames are named, free of the recording, text or pprof file that they came from.
 * Every export is written from them. A zeroed set is empty. Its strings live as long as it does. */
#pragma once

#include "view/flame/tree.h"

/* A function that is active at a place. A string is NULL where unknown, but for the first two. */
struct stack_frame {
    const char *name;     /* as a flame graph shows it */
    const char *function; /* as a report does: the same, but a Python function has the line that it starts on */
    const char *symbol;   /* mangled */
    const char *file;
    const char *module, *build_id; /* the path of the binary, and its id in hexadecimal */
    uint64_t offset;               /* in the module's file */
    uint32_t line;
    uint16_t kind;       /* an enum flame_kind */
    uint16_t is_inlined; /* into the frame that follows it in a stack */
};

struct stack_thread {
    const char *name; /* NULL where stacks belong to no thread */
    int32_t pid, tid; /* 0 if unknown */
};

/* What a weight measures. */
struct stack_measure {
    const char *event; /* NULL if unknown, as in folded text */
    const char *unit;  /* STACK_UNIT_TIME, STACK_UNIT_COUNT or another of pprof's */
    uint64_t period;   /* the usual weight of one sample; 0 if unknown */
    unsigned decimals; /* as in struct flame_measure */
};

#define STACK_UNIT_TIME "nanoseconds"
#define STACK_UNIT_COUNT "count"

struct summed_stack {
    const uint32_t *frames; /* numbers for stack_set_frame, leaf first */
    uint32_t depth;
    uint32_t thread;  /* a number for stack_set_thread */
    uint32_t measure; /* an index */
    uint64_t count;   /* of samples; 0 if unknown */
    uint64_t weight;
};

/* One sample. */
struct stack_moment {
    uint64_t time; /* in nanoseconds, on the recording's clock */
    uint64_t weight;
    uint32_t stack; /* an index */
};

struct stack_set {
    VEC(struct stack_measure) measures; /* the first is the one to show by default */
    VEC(struct summed_stack) stacks;
    VEC(struct stack_moment) moments; /* in time order; empty unless they were asked for and every input has times */
    uint64_t start_ns;                /* since 1970; 0 if unknown */
    uint64_t duration_ns;

    struct intern_table frames, threads;
    struct intern_table strings, identities; /* private */
};

/* Fit for CLEANUP(stack_set_free). */
void stack_set_free(struct stack_set *set);

/* The set's copy. Passes NULL through. */
const char *stack_set_string(struct stack_set *set, const char *text);

/* These copy the strings. Equal frames have one number, and so have equal threads. */
uint32_t stack_set_add_frame(struct stack_set *set, struct stack_frame frame);
uint32_t stack_set_add_thread(struct stack_set *set, struct stack_thread thread);
uint32_t stack_set_add_measure(struct stack_set *set, struct stack_measure measure);

/* Copies the stack, or adds its count and weight to an equal one, and gives the index. Sums stop at UINT64_MAX. */
uint32_t stack_set_add(struct stack_set *set, struct summed_stack stack);

/* Whether every stack has its count. */
bool stack_set_knows_counts(const struct stack_set *set);

/* Puts the moments in time order. */
void stack_set_sort_moments(struct stack_set *set);

static inline const struct stack_frame *stack_set_frame(const struct stack_set *set, uint32_t number)
{
    return set->frames.values.items[number].bytes;
}

static inline const struct stack_thread *stack_set_thread(const struct stack_set *set, uint32_t number)
{
    return set->threads.values.items[number].bytes;
}

static inline bool stack_measure_is_time(const struct stack_measure *measure)
{
    return strcmp(measure->unit, STACK_UNIT_TIME) == 0;
}

/* Whether it is time on a CPU. */
bool stack_measure_is_cpu(const struct stack_measure *measure);

/* Of several measures of the set that are, only the first goes by the usual name of CPU time. */
bool stack_set_is_first_cpu_time(const struct stack_set *set, const struct stack_measure *measure);

/* How much of its input a set keeps apart. The less, the fewer stacks. */
struct stack_detail {
    bool all_events; /* unless one is named; otherwise the one measure that a flame graph would show */
    bool thread_ids; /* otherwise only their names */
    bool offsets;
    bool lines; /* and files; Python frames always have them */
    bool moments;
};
