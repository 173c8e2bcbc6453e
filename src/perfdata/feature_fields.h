/* The kinds of field that header features are made of. Each fails through its cursor, and keeps what it has read in the
 * recording's arena. */
#pragma once

#include "perfdata/features.h"

/* Stops at the first failed read, so the size of the section bounds any count. */
#define REPEAT(count, in) for (uint64_t left_ = (count); left_ && !(in)->failed; left_--)

const char *feature_string(struct recording *recording, struct cursor *in);
void feature_strings(struct recording *recording, struct cursor *in, string_list *list);

/* NULL for none. */
const uint64_t *feature_words(struct recording *recording, struct cursor *in, uint64_t count);

void feature_require_first_version(struct cursor *in, uint64_t version);
