#include <errno.h>
#include <unistd.h>

#include "base/text.h"
#include "cli/commands.h"
#include "cli/console.h"
#include "cli/stack_input.h"
#include "cli/store_options.h"
#include "store/receipt.h"
#include "store/store.h"

enum {
    USUAL_RETRY_S = 300
};

struct push_settings {
    const struct store *store;
    struct store_settings destination;
    struct push_options push;
    struct input_settings input;
    bool deletes, takes_unfinished, quiet;
};

struct tally {
    size_t sent, known, empty;
};

/* A wrong value is not repeated, since it may be the URL. */
static struct error *parse_store(void *field, const struct option_use *use)
{
    const struct store *const stores[] = {STORES};
    for (size_t i = 0; i < ARRAY_SIZE(stores); i++) {
        if (text_equals(stores[i]->name, use->value)) {
            *(const struct store **)field = stores[i];
            return NULL;
        }
    }
    return error_new("the store is one of " STORE_NAMES("and") ", and its URL comes after that");
}

#define AT(member) offsetof(struct push_settings, member)

static const struct option_spec push_options[] = {
    {0, "to", OPTION_CUSTOM, AT(store), "STORE", STORE_NAMES("or"), .parse = parse_store, .choices = STORE_WORDS},
    {0, "delete", OPTION_FLAG, AT(deletes), NULL, "delete each file once the store has accepted it", OPTION_OWN},
    {0, "retime", OPTION_FLAG, AT(push.retime), NULL, "stamp the pieces with the present"},
    {0, "again", OPTION_FLAG, AT(push.again), NULL, "send to Pyroscope or Parca what was sent before", OPTION_OWN},
    {0, "unfinished", OPTION_FLAG, AT(takes_unfinished), NULL, "send a recording whose recorder was killed"},
    {'q', "quiet", OPTION_FLAG, AT(quiet), NULL, "print only errors"},
    {0},
};

static void push_settings_free(struct push_settings *settings)
{
    labels_free(&settings->destination.labels);
}

static struct error *delete_piece(const struct piece *piece, const char *path)
{
    struct error *error = piece_check_unchanged(piece, path);
    if (!error && unlink(path) != 0)
        error = error_system(errno, "cannot delete it");
    if (!error || error->number != ENOENT)
        return error_wrap(error, "the store has it, and it stays");
    error_free(error);
    return NULL;
}

static struct error *push_file(const struct push_settings *settings, struct server *server, const char *path,
                               struct tally *tally)
{
    CLEANUP(piece_free) struct piece piece = {0};
    TRY(piece_identify(&piece,
                       &(struct piece_options){path, &settings->destination.labels, settings->takes_unfinished}));
    const struct stack_request request = {&settings->input, .quiet = settings->quiet};
    TRY(stack_input_read_set(&request, &path, 1, (struct stack_detail){.all_events = true}, &piece.stacks));
    TRY(piece_check_unchanged(&piece, path));
    enum push_outcome outcome = PUSH_SENT;
    if (piece.stacks.stacks.count)
        TRY(settings->store->push(server, &piece, settings->push, &outcome));
    if (settings->deletes)
        TRY(delete_piece(&piece, path));
    ++*(!piece.stacks.stacks.count ? &tally->empty : outcome == PUSH_KNOWN ? &tally->known : &tally->sent);
    return NULL;
}

static struct error *check_operands(const struct push_settings *settings, int count, char **operands)
{
    if (!settings->store || count < 2)
        return error_hint(error_new("there must be a store, its URL and at least one recording"),
                          "For example: sear push --to clickhouse http://HOST:8123 perf.data.*");
    for (int i = 1; i < count; i++)
        if (strstr(operands[i], "://"))
            return error_new("there is a URL among the recordings; it comes first, and only once");
    if (settings->input.profile.input.path)
        return error_new("the recordings come after the URL, without -i");
    if (settings->destination.server.tenant && !settings->store->has_tenants)
        return error_new("--tenant means nothing to %s", settings->store->name);
    return NULL;
}

static void say_tally(const struct tally *tally, size_t files, const char *url)
{
    CLEANUP(output_free) struct output line = {0};
    output_printf(&line, "pushed %zu of %zu piece%s to %s", tally->sent, files, files == 1 ? "" : "s", url);
    if (tally->known)
        output_printf(&line, "; %zu had been accepted before", tally->known);
    if (tally->empty)
        output_printf(&line, "; %zu had no samples", tally->empty);
    console_say("%s", output_string(&line));
}

static struct error *run_push(struct invocation *call)
{
    CLEANUP(push_settings_free) struct push_settings settings = {0};
    TRY(options_parse(&push_command, &settings, call));
    TRY(check_operands(&settings, call->argc, call->argv));
    settings.destination.server.url = call->argv[0];
    CLEANUP(server_close) struct server server = {0};
    TRY(store_connect(&settings.destination, USUAL_RETRY_S, settings.quiet, &server));
    if (settings.store->keeps_receipts)
        receipts_expire();

    struct tally tally = {0};
    for (int i = 1; i < call->argc && !server.is_given_up; i++) {
        struct error *error = push_file(&settings, &server, call->argv[i], &tally);
        call->status = console_conclude(error_wrap(error, "'%s'", call->argv[i]), call->status);
    }
    console_end_progress();
    if (!settings.quiet)
        say_tally(&tally, (size_t)call->argc - 1, server.url);
    return NULL;
}

const struct command push_command = {
    .name = "push",
    .summary = "Send recordings to ClickHouse, Pyroscope or Parca",
    .usage = "--to STORE URL [OPTIONS] FILE...",
    .description =
        "Each recording is named and summed here, and sent as stacks. Pushing one again counts nothing twice.\n"
        "Credentials come from SEAR_STORE_USER and SEAR_STORE_PASSWORD, or from SEAR_STORE_TOKEN.",
    .groups = (const struct option_group[]){{push_options, 0},
                                            {store_options, AT(destination)},
                                            {input_options, AT(input)},
                                            {no_python_options, AT(input)},
                                            {0}},
    .operand = {.value = "FILE"},
    .run = run_push,
};
