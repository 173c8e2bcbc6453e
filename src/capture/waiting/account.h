/* Where one thread's time went. Every nanosecond from its start is either in a sample of the clock, or booked here
 * exactly once. Times must not decrease from call to call. */
#pragma once

#include "capture/waiting/estimate.h"

enum thread_activity {
    ACTIVITY_UNSURE, /* no switch has told yet */
    ACTIVITY_RUNNING,
    ACTIVITY_BLOCKED,
    ACTIVITY_RUNNABLE
};

enum booking_kind {
    BOOKED_BLOCKED,
    BOOKED_RUNNABLE,
    BOOKED_UNSAMPLED, /* on a CPU, but in no sample */
    BOOKED_UNKNOWN    /* too short for a sample, or in records that were lost */
};

struct booking {
    enum booking_kind kind;
    uint32_t stack;
    uint64_t duration, ended_at;
};

struct account {
    int32_t pid, tid, cpu;
    VEC(struct booking) bookings; /* one for each kind and stack; the owner takes them out */

    enum thread_activity activity;
    uint64_t since, booked_until;
    uint32_t stack, outline; /* of the wait that goes on: see struct wait */
    uint32_t next_outline;   /* that the kernel sampled as the thread left its CPU */
    bool has_python;         /* set by the owner: an outline is then not the whole stack */
    bool seems_awake;        /* while unsure */

    uint64_t work;     /* since it last blocked */
    int64_t unsampled; /* running time, less the periods of its samples */
    bool has_lost;     /* and some of that may be something else */

    uint64_t switches; /* since the last settlement */

    /* For the owner: the chain of the last sample of the clock. */
    VEC(uint64_t) last_chain;
    uint64_t last_sampled_at;

    wait_list ended; /* not yet divided into blocked and runnable */
    bool has_run_delay;
    uint64_t run_delay;    /* as last read */
    int64_t wake_up_delay; /* the run delay that is not booked yet */
    wait_estimate estimate;
};

/* A thread that starts out runnable is a new one, and has no run delay yet. */
struct account *account_new(int32_t pid, int32_t tid, enum thread_activity activity, uint64_t time);
void account_free(struct account *account);

void account_switch(struct account *account, enum thread_activity next, uint64_t time);
void account_add_sample(struct account *account, uint64_t period);

/* Whether a stack that was read from that time until now is one that the thread held all the while, and is needed. */
bool account_wants_stack(const struct account *account, uint64_t began_at);
void account_set_stack(struct account *account, uint32_t stack);

/* The run delay, less the time after preemptions, is how long the thread stood in line after its wake-ups. */
void account_set_run_delay(struct account *account, uint64_t run_delay);

/* Records were lost, so nothing is sure any more. */
void account_doubt(struct account *account, uint64_t time);

struct settlement {
    uint64_t time;
    uint64_t clock_period;
    uint64_t shortest_part; /* of a wait that goes on: less is left for later */
    bool is_last;           /* nothing is left for later, and no stack holds beyond it */
    bool ends_piece;        /* no wait that has ended is left for later */
};

/* Books what is known by now. */
void account_settle(struct account *account, const struct settlement *settlement);

/* Reaches every stack that the account still holds. */
void account_renumber(struct account *account, struct renumbering renumbering);
