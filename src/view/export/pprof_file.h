/* The tables of a pprof file, checked for their form but not for what they refer to. */
#pragma once

#include "base/map.h"
#include "base/vec.h"
#include "view/export/pprof_fields.h"
#include "view/export/protobuf.h"

/* A message by the numbers of its fields. Those that are absent are zero. */
struct pprof_message {
    uint64_t numbers[PPROF_LAST_FIELD + 1];
};

struct pprof_table {
    VEC(struct cursor) entries;
    struct map index_by_id; /* plus one; of mappings, locations and functions */
};

/* It points into the bytes that it was read from. */
struct pprof_file {
    struct pprof_message profile;
    struct pprof_table tables[PPROF_PERIOD_TYPE + 1]; /* by the number of their field */
};

/* Whether the bytes, which may be only the first of a file, go on as those of a pprof file would. */
bool pprof_file_is_likely(const void *bytes, size_t size);

/* Fills a zeroed file, which must be freed even after a failure. */
MUST_USE struct error *pprof_file_read(struct pprof_file *file, const void *bytes, size_t size);
void pprof_file_free(struct pprof_file *file);

MUST_USE struct error *pprof_message_read(struct cursor in, struct pprof_message *message);

/* The index of a mapping, a location or a function. */
MUST_USE struct error *pprof_file_find(const struct pprof_file *file, enum pprof_profile_field table, uint64_t id,
                                       size_t *index);
