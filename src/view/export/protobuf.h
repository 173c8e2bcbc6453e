/* The wire format of protocol buffers, as far as pprof needs it. */
#pragma once

#include "base/cursor.h"
#include "base/output.h"

/* Writes nothing for zero, which is every field's default. */
void protobuf_put_number(struct output *out, unsigned field, uint64_t value);

/* Moves what an output in memory holds into a field: a message, a string or packed numbers. */
void protobuf_put_part(struct output *out, unsigned field, struct output *part);

struct protobuf_field {
    uint64_t id;
    bool has_bytes;
    uint64_t number;     /* unless it has bytes */
    struct cursor bytes; /* otherwise empty */
};

/* False at the end of the message, and once the cursor has failed. */
bool protobuf_next(struct cursor *in, struct protobuf_field *field);
