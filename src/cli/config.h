/* The variables of perf's configuration files that are in force: those of /etc/perfconfig, then of ~/.perfconfig,
 * or only those of the file that PERF_CONFIG names. Names are "section.name", in any letter case. */
#pragma once

#include "base/arena.h"
#include "base/error.h"
#include "base/vec.h"

#define CONFIG_SYSTEM_PATH "/etc/perfconfig"

struct config_variable {
    const char *name; /* in lower case, but for a quoted subsection */
    const char *value;
    const char *path;
    unsigned line;
};

/* A zeroed one is empty. */
struct config {
    VEC(struct config_variable) variables; /* each name once, with its last value */
    VEC(const char *) warnings;            /* about lines and files that were left out */
    struct arena arena;
};

/* Reads the files in force, and prints nothing. A command gets them with its invocation. Free the config even after a
 * failure. */
MUST_USE struct error *config_load(struct config *config);

/* Adds the variables of one file. One that does not exist has none. */
MUST_USE struct error *config_load_file(struct config *config, const char *path);

/* The text of a file as UTF-8, for the caller to free. Empty if there is no such file. */
MUST_USE struct error *config_read_text(const char *path, char **text);

/* For the caller to free. NULL if the user has no home. */
char *config_user_path(void);

/* What PERF_CONFIG names, or NULL. */
const char *config_exclusive_path(void);

/* Fit for CLEANUP(config_free). Strings that came from it die with it. */
void config_free(struct config *config);

/* NULL if it is not set. */
const struct config_variable *config_find(const struct config *config, const char *name);

/* Its value, or the fallback. */
const char *config_string(const struct config *config, const char *name, const char *fallback);

/* These leave *value alone if the variable is not set. Their errors name the file, the line and the value. */
MUST_USE struct error *config_get_bool(const struct config *config, const char *name, bool *value);
MUST_USE struct error *config_get_number(const struct config *config, const char *name, uint64_t *value); /* 8k too */

/* Gives the index of the value among the choices, which end with NULL. Letter case does not matter. */
MUST_USE struct error *config_get_choice(const struct config *config, const char *name, const char *const *choices,
                                         int *value);

/* Puts the file, the line and the name of a variable that is set before an error about its value.
 * Passes NULL through. */
MUST_USE struct error *config_blame(const struct config *config, const char *name, struct error *error);
