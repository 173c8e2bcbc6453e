/* The TRACING_DATA section: copies of the files of tracefs that describe a recording's tracepoints. */
#pragma once

#include "base/cursor.h"
#include "base/vec.h"

struct stored_format {
    uint64_t id; /* the config of its event's attribute */
    const char *system;
    struct cursor name, text;
};

/* It points into the section. A zeroed one is empty. */
struct tracing_data {
    bool is_big_endian;
    uint8_t long_size;
    VEC(struct stored_format) formats;
    struct cursor printk_formats; /* lines of: 0xADDRESS : "TEXT" */
};

/* Gives what precedes any damage. simpleperf and hiperf keep other things in the section, which give nothing. */
struct tracing_data tracing_data_parse(struct cursor section);

/* Whether the bytes start as such a section does. */
bool tracing_data_begins(struct cursor bytes);

/* Fit for CLEANUP(tracing_data_free). */
void tracing_data_free(struct tracing_data *data);
