/* Build ids that the user states for paths. */
#pragma once

#include "base/error.h"
#include "perfdata/recording.h"

/* The pid of a build id that belongs to no guest. */
#define HOST_PID (-1)

typedef VEC(struct build_id_entry) build_id_list;

/* A zeroed one is empty. */
struct known_ids {
    build_id_list entries;
    struct arena paths;
};

/* Adds items that commas separate: "ID PATH", or "file://NAME" for a file with such a pair on each line. */
MUST_USE struct error *known_ids_parse(struct known_ids *known, const char *text);

/* NULL if the path has none. */
const struct build_id *known_ids_find(const struct known_ids *known, const char *path);

/* Fit for CLEANUP(known_ids_free). */
void known_ids_free(struct known_ids *known);
