/* Gives each function in a recording's jitdump files an ELF file, and the recording a mapping of that file. */
#pragma once

#include "base/output.h"
#include "perfdata/sideband.h"
#include "profile/profile.h"
#include "view/inject/known_ids.h"

struct jitted;

/* Reads the recording, and writes jitted-PID-INDEX.so beside each jitdump file. One that is missing or damaged costs
 * a warning. `details` may be NULL. The result must be freed even after a failure. */
MUST_USE struct error *jitted_collect(const struct profile_options *options, const struct notifier *details,
                                      struct jitted **out);
void jitted_free(struct jitted *jitted);

/* The build ids of the new files. */
const build_id_list *jitted_entries(const struct jitted *jitted);

/* Whether it is anonymous code, which would hide the new mappings. */
bool jitted_replaces(const struct jitted *jitted, const struct mmap_record *mmap);

/* Appends the mappings up to that time that are still due. UINT64_MAX is no time. */
void jitted_catch_up(struct jitted *jitted, uint64_t time, struct output *out);
