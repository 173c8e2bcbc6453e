/* The options that the commands which talk to a fleet's store share. */
#pragma once

#include "cli/options.h"
#include "store/labels.h"
#include "store/server.h"

struct store_settings {
    struct server_options server;
    bool has_retry_time;
    label_list labels;
};

extern const struct option_spec store_options[];

/* Whether any of them was given. */
bool store_settings_are_used(const struct store_settings *settings);

/* The server must be closed even after a failure. */
MUST_USE struct error *store_connect(const struct store_settings *settings, uint64_t usual_retry_s, bool quiet,
                                     struct server *server);
