/* Moves records from a reader to a writer, between any two forms of a recording. */
#pragma once

#include "perfdata/reader.h"
#include "perfdata/writer.h"
#include "view/inject/chains.h"
#include "view/inject/identities.h"
#include "view/inject/jitted.h"

/* Each may be NULL. */
struct additions {
    struct identities *identities;
    struct chains *chains;
    struct jitted *jitted;
};

/* Starts and finishes the writer, which was opened for a copy. */
MUST_USE struct error *copy_recording(struct reader *reader, struct writer *writer, const struct additions *additions,
                                      const struct notifier *notifier);
