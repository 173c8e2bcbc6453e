/* Reads the Python stack that belongs to each sample, before its thread can move on.
 *
 * While Python runs, a sentry takes each sample's CPU for some microseconds, so the sampled thread stands where the
 * sample found it. Until an interpreter is mapped there are no sentries, and samples wake nobody. */
#pragma once

#include "capture/python/reading.h"
#include "capture/sampling/counters.h"

struct python_watch;

/* It sees each record of the rings before that is drained. The arguments must outlive it. */
struct python_watch *python_watch_new(ring_set *rings, const struct counters *counters,
                                      const struct notifier *notifier);

/* Call it when the rings are drained no more. Accepts NULL, as do the functions after it, but for the last. */
void python_watch_free(struct python_watch *watch);

/* Starts watching before any interpreter is mapped, if the command's name says that it is one. */
void python_watch_expect(struct python_watch *watch, const char *command);

/* Whether any process has been seen to hold an interpreter. */
bool python_watch_is_aware(const struct python_watch *watch);

/* Whether each sample wakes whoever polls its ring or its counter. */
bool python_watch_is_prompt(const struct python_watch *watch);

/* Whether sampled threads have been getting away before they were read. */
bool python_watch_is_crowded(const struct python_watch *watch);

/* Reads a thread that is known to stand still, for a sample that came through no ring. It needs the sample's pid, tid,
 * time, stack pointer and stack copy. Any thread may call it. False if there was nothing to read. */
bool python_watch_read(struct python_watch *watch, const struct sample_fields *sample);

/* Starts watching if the record maps an interpreter. */
void python_watch_notice(struct python_watch *watch, const struct record *record);

/* Hands over the reading for that sample, or NULL if there is none. */
struct python_reading *python_watch_take(struct python_watch *watch, const struct sample_fields *sample);
