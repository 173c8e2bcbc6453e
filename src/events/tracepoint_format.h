/* The tracepoint formats that a recording stores, and the raw data of its samples read through them.
 * Neither is trusted: nothing here reads outside a payload or prints to the terminal.
 * Any thread may call these, but no two at a time under one worker number, and no two sets are in use at once. */
#pragma once

#include "base/output.h"
#include "perfdata/sample.h"

struct tracepoint_field {
    const char *name; /* untrusted */
    uint32_t offset, size;
    bool is_string;   /* an array of characters */
    bool is_dynamic;  /* __data_loc or __rel_loc: it holds the place and the length of its data */
    bool is_relative; /* __rel_loc */
};

/* It never changes, and lives as long as the set that it came from. */
struct tracepoint_format {
    const char *system, *name;             /* untrusted */
    const struct tracepoint_field *fields; /* the event's own, in order, and after them the common_ ones */
    size_t own_field_count, field_count;
};

struct kernel_function {
    const char *name;
    uint64_t start;
};

/* How %ps and its like get their names. `find` is false for an address that has none. */
struct kernel_namer {
    bool (*find)(const void *context, uint64_t address, struct kernel_function *out);
    const void *context;
};

/* Costs nothing until a format is asked for. The recording must outlive it. */
NEVER_NULL struct tracepoint_formats *tracepoint_formats_new(const struct recording *recording);
void tracepoint_formats_free(struct tracepoint_formats *formats);
DEFINE_CLEANUP(struct tracepoint_formats *, tracepoint_formats_free)

/* NULL if the event is no tracepoint, or the recording has no usable format for it.
 * It takes a lock, so keep the answer rather than ask for each sample. */
const struct tracepoint_format *tracepoint_format_of(struct tracepoint_formats *formats, const struct event *event);

/* Appends the payload as the event's print format has it: the `trace` of perf's script and report.
 * Control characters are disarmed. `namer` may be NULL. */
void tracepoint_print(const struct tracepoint_format *format, unsigned worker, const struct sample_fields *sample,
                      const struct kernel_namer *namer, struct output *out);

/* Appends "NAME=VALUE" for each of the event's own fields, with a blank before each: the `trace` of --raw-trace. */
void tracepoint_print_fields(const struct tracepoint_format *format, unsigned worker,
                             const struct sample_fields *sample, struct output *out);

/* Appends the value of one field, as a sort key of perf has it. Nothing if the payload lacks it. */
void tracepoint_print_field(const struct tracepoint_format *format, unsigned worker,
                            const struct tracepoint_field *field, const struct sample_fields *sample,
                            struct output *out);

/* A field's data inside the payload, in the producer's byte order. NULL if the payload lacks it. */
const uint8_t *tracepoint_field_bytes(const struct tracepoint_format *format, const struct tracepoint_field *field,
                                      const struct sample_fields *sample, size_t *size);
