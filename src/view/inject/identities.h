/* Finds the build ids of a recording's binaries, and puts them in its table or into its mappings. */
#pragma once

#include "base/output.h"
#include "perfdata/sideband.h"
#include "profile/profile.h"
#include "view/inject/known_ids.h"

struct identity_options {
    enum {
        IDENTIFY_NONE,
        IDENTIFY_HIT, /* the binaries that samples, their stacks and their branches lie in */
        IDENTIFY_ALL
    } scope;
    bool in_mappings; /* as MMAP2 records; those of a file outside the scope are dropped */
    struct known_ids known;
};

struct identities;

/* The options must outlive it. */
NEVER_NULL struct identities *identities_new(const struct identity_options *options, unsigned workers);
void identities_free(struct identities *identities);

/* Workers may call it at once. */
void identities_note(struct identities *identities, unsigned worker, const struct sample *sample);

/* After the last sample. `details` may be NULL. */
void identities_settle(struct identities *identities, const struct profile *profile,
                       const struct search_options *search, const struct notifier *details);

/* What the table gains. */
const build_id_list *identities_entries(const struct identities *identities);

/* Whether the user's id takes the place of what the recording has for that path. */
bool identities_override(const struct identities *identities, const char *path);

/* Appends what becomes of a mapping's record, which may be nothing. False if it stays as it is. */
bool identities_rewrite(const struct identities *identities, const struct event *event, const struct record *record,
                        const struct mmap_record *mmap, struct output *out);
