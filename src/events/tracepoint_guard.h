/* The checks that libtraceevent leaves out: it believes every offset, length, index, width and divisor. */
#pragma once

#include <traceevent/event-parse.h>

#include "base/macros.h"

enum {
    PAYLOAD_LIMIT = 1 << 16,

    /* A read that these checks allow ends within this distance of the payload's start. */
    PAYLOAD_REACH = 4 * PAYLOAD_LIMIT
};

/* One payload, and the way to learn what an expression comes to with it. */
struct guarded_payload {
    size_t size;
    uint64_t (*evaluate)(void *context, struct tep_print_arg *expression);
    void *context;
};

/* Whether the fields lie where a payload can have them, with the event's id first. */
bool guard_accepts_fields(struct tep_event *event);

/* Whether the print format can be run on the payload. With NULL: whether it is well formed. */
bool guard_accepts_print_format(struct tep_event *event, const struct guarded_payload *payload);
