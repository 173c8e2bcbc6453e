/* The call chains that take the place of a recording's stack copies, in the form of perfdata/marks.h. */
#pragma once

#include "base/output.h"
#include "profile/profile.h"

struct chains;

/* Whether the event's samples have all that unwinding needs. */
bool copies_stack(const struct event *event);

NEVER_NULL struct chains *chains_new(unsigned workers);
void chains_free(struct chains *chains);

/* Remembers the sample's stack. Workers may call it at once. */
void chains_note(struct chains *chains, unsigned worker, const struct sample *sample);

/* After the last sample. Warns of the stacks that the missing binaries cut short.
 * False, with a warning, if the recording has no stack copies. */
bool chains_settle(struct chains *chains, const struct profile *profile, const struct notifier *notifier);

/* Appends the records that must precede every sample. */
void chains_announce(const struct chains *chains, const struct event *first, struct output *out);

/* Appends the new form of a SAMPLE. Positions must grow from call to call. */
MUST_USE struct error *chains_rewrite(struct chains *chains, const struct event *event, const struct record *record,
                                      uint64_t position, struct output *out);
