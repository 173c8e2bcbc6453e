
#include "cli/commands.h"
#include "cli/console.h"
#include "cli/input.h"
#include "cli/pager.h"
#include "view/evlist.h"

struct evlist_settings {
    struct input_settings input;
    struct evlist_options list;
};

#define AT(member) offsetof(struct evlist_settings, member)

static const struct option_spec evlist_options[] = {
    {'i', "input", OPTION_STRING, AT(input.profile.input.path), "FILE",
     "the recording to list (default: perf.data; - is standard input)"},
    {'f', "force", OPTION_FLAG, AT(input.profile.input.force), NULL, "list a file that belongs to another user"},
    {'F', "freq", OPTION_FLAG, AT(list.frequency), NULL, "add each event's frequency or period"},
    {'v', "verbose", OPTION_FLAG, AT(list.attributes), NULL, "add every field that is set in its attribute"},
    {'g', "group", OPTION_FLAG, AT(list.groups), NULL, "print each group on one line"},
    {0, "trace-fields", OPTION_FLAG, AT(list.trace_fields), NULL, "add the fields of each tracepoint"},
    {0},
};

/* A pipe may describe and name an event at any point, and its writer should not meet a closed one. */
static struct error *read_to_end(struct reader *reader)
{
    for (;;) {
        CLEANUP(block_release) struct block block = {0};
        TRY(reader_next(reader, &block));
        if (!block.size)
            return NULL;
    }
}

static struct error *run_evlist(struct invocation *call)
{
    struct evlist_settings settings = {0};
    TRY(options_parse(&evlist_command, &settings, call));
    TRY(options_limit_operands(call, 0, "Name a recording with -i."));
    if (settings.list.groups && (settings.list.attributes || settings.list.frequency))
        return error_new("--group cannot be used with --verbose or --freq");

    struct reader_options input = input_reader_options(&settings.input, false);
    CLEANUP(reader_closep) struct reader *reader = NULL;
    TRY(input_explain_pipe(reader_open(&input, &reader), input.path));
    if (reader_recording(reader)->is_pipe_format)
        TRY(read_to_end(reader));
    CLEANUP(output_free) struct output out = console_output();
    pager_start(&out);
    evlist_write(reader_recording(reader), &settings.list, &out);
    return output_flush(&out);
}

const struct command evlist_command = {
    .name = "evlist",
    .summary = "List the events of a recording",
    .usage = "[OPTIONS]",
    .groups = (const struct option_group[]){{evlist_options, 0}, {0}},
    .run = run_evlist,
};
