/* Who sear is to a store. The secrets leave only as an Authorization header. */
#pragma once

#include "base/arena.h"
#include "base/error.h"

struct credentials {
    const char *header;     /* the whole line, or NULL if there are no credentials */
    const char *secrets[2]; /* as given and as sent; either may be NULL */
    struct arena arena;
};

/* From a file of the lines "user=", "password=" and "token=". Without a path, from SEAR_STORE_USER,
 * SEAR_STORE_PASSWORD and SEAR_STORE_TOKEN. They must be freed even after a failure. */
MUST_USE struct error *credentials_load(struct credentials *credentials, const char *path);
void credentials_free(struct credentials *credentials);

/* Overwrites the secrets in what a server said. */
void credentials_redact(const struct credentials *credentials, char *text, size_t size);
