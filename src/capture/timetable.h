/* When a capture's events are on: -D. */
#pragma once

#include "base/error.h"
#include "base/vec.h"

/* A zeroed one has them on throughout. */
struct timetable {
    bool starts_off;
    VEC(uint64_t) changes; /* milliseconds from the start, ascending: on, off, on and so on */
};

/* From a delay "500", from "-1" for no time at all, or from spans such as "10-20,30-40". */
MUST_USE struct error *timetable_parse(struct timetable *timetable, const char *text);
void timetable_free(struct timetable *timetable);
