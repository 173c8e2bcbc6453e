/* The tasks of a target and their heirs, followed through the records of trackers.
 *
 * A probe's event cannot be inherited: the kernel would read its path or name again, from the memory of the task that
 * forks, and fail the fork. Such an event is opened for whole CPUs, and the hits of strangers are dropped here. */
#pragma once

#include "base/map.h"
#include "capture/probes/echo.h"
#include "capture/sampling/batch.h"
#include "events/event_list.h"

/* A zeroed one drops nothing. */
struct family {
    VEC(bool) is_wide;    /* by event: it sees strangers. Empty if no event does. */
    struct map ancestors; /* by thread: the one of the target's first threads that it descends from */
    bool has_lost_records, traps_strangers;
    struct echoes echoes;
};

/* Marks each group that has a probe which is meant to be inherited. */
void family_choose_wide(struct family *family, const struct recording *opened, const struct event_list *events);

/* Warns if other programs are slowed. */
void family_tell(const struct family *family, const struct notifier *notifier);

static inline bool family_is_wide(const struct family *family, size_t event)
{
    return event < family->is_wide.count && family->is_wide.items[event];
}

/* For a running thread. A command joins by itself, at its exec. */
void family_add(struct family *family, int32_t tid);

/* 0 for a stranger. */
int32_t family_ancestor_of(const struct family *family, int32_t pid, int32_t tid);

/* Call it for every record, in the order of their times. False for a stranger's sample, or an echo. */
bool family_admits(struct family *family, const struct event *event, const struct record *record);

/* Does that for the entries from `first` on, and takes out those that are not admitted. */
void family_sift(struct family *family, struct batch *batch, size_t first);

void family_free(struct family *family);
