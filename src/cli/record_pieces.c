#include "cli/record_pieces.h"

#include <stdio.h>

#include "base/quantity.h"
#include "base/text.h"

static struct error *parse_switch(void *field, const struct option_use *use)
{
    struct rotation_options *options = field;
    const char *text = use->value;
    uint64_t seconds = 0, size = 0;
    if (text && !text_equals(text, "signal") && !(quantity_seconds(text, &seconds) && seconds) &&
        !(quantity_bytes(text, &size) && size))
        return error_hint(error_new("'%s' does not say when to switch", text),
                          "Use signal, a size in B, K, M or G, or a time in s, m, h or d.");
    options->switches = !use->negated;
    options->interval_ms = seconds * 1000;
    options->size = size;
    return NULL;
}

static struct error *parse_largest_file(void *field, const struct option_use *use)
{
    if (!quantity_bytes(use->value, field))
        return error_hint(error_new("'%s' is not a size", use->value), "Give a number with B, K, M or G, as in 100M.");
    return NULL;
}

#define AT(member) offsetof(struct rotation_options, member)

const struct option_spec record_piece_options[] = {
    {0, "switch-output", OPTION_CUSTOM, 0, "signal|SIZE|TIME", "start a new file on SIGUSR2, and as at 100M or 10s",
     OPTION_VALUE_ATTACHED | OPTION_NEGATABLE, parse_switch},
    {0, "switch-max-files", OPTION_NUMBER, AT(most_files), "N", "keep only the last N of those files"},
    {0, "max-size", OPTION_CUSTOM, AT(largest_file), "SIZE", "end the recording when a file has this much, as in 100M",
     .parse = parse_largest_file},
    {0, "timestamp-filename", OPTION_FLAG, AT(stamps_names), NULL, "add the time to the file's name"},
    {0},
};

/* Scripts wait for this very line. */
static void announce(const char *path)
{
    fprintf(stderr, "[ perf record: Dump %s ]\n", path);
}

struct error *record_pieces_settle(struct rotation_options *options, bool quiet)
{
    if (options->most_files && !options->switches)
        return error_new("--switch-max-files counts the files of --switch-output, which is not given");
    options->stamps_names |= options->switches;
    options->announce = quiet ? NULL : announce;
    return NULL;
}
