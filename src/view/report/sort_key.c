#include "view/report/sort_key.h"

#include <strings.h>

#include "base/text.h"
#include "view/report/keys/groups.h"

#define DEFAULT_PARENT "^sys_|^do_page_fault"
#define DEFAULT_TIME_QUANTUM (UINT64_C(100) * 1000 * 1000)

/* A prefix names the first key that it fits. */
static const struct sort_key *const groups[] = {thread_keys, code_keys,   sample_keys,
                                                trace_keys,  branch_keys, memory_keys};

struct error *sort_order_init(struct sort_order *order, const struct key_options *options, struct profile *profile)
{
    struct key_state *state = xcalloc(1, sizeof *state);
    *order = (struct sort_order){.options = *options, .profile = profile, .state = state};
    if (!options->time_quantum)
        order->options.time_quantum = DEFAULT_TIME_QUANTUM;
    vec_resize(&state->workers, profile_workers(profile));

    int failure = regcomp(&state->parent, options->parent ? options->parent : DEFAULT_PARENT, REG_EXTENDED | REG_NOSUB);
    state->has_parent = !failure;
    if (!failure)
        return NULL;
    char reason[128];
    regerror(failure, &state->parent, reason, sizeof reason);
    return error_new("the pattern of --parent is no regular expression: %s", reason);
}

void sort_order_free(struct sort_order *order)
{
    struct key_state *state = TAKE(order->state);
    if (!state)
        return;
    vec_foreach (worker, &state->workers) {
        map_free(&worker->parent_verdicts);
        intern_free(&worker->texts);
        output_free(&worker->scratch);
    }
    vec_free(&state->workers);
    if (state->has_parent)
        regfree(&state->parent);
    tracepoint_formats_freep(&state->tracepoints);
    intern_free(&state->texts);
    output_free(&state->scratch);
    arena_free(&state->arena);
    free(state);
}

const struct sort_key *sort_key_at(size_t index)
{
    for (size_t i = 0; i < ARRAY_SIZE(groups); i++)
        for (const struct sort_key *key = groups[i]; key->name; key++)
            if (!index--)
                return key;
    return NULL;
}

static const struct sort_key *find_key(const char *word)
{
    const struct sort_key *by_prefix = NULL, *key;
    for (size_t i = 0; (key = sort_key_at(i)); i++) {
        if (strcasecmp(key->name, word) == 0)
            return key;
        if (!by_prefix && strncasecmp(key->name, word, strlen(word)) == 0)
            by_prefix = key;
    }
    return by_prefix;
}

static struct error *refuse_key(const char *word)
{
    CLEANUP(output_free) struct output names = {0};
    for (size_t i = 0; sort_key_at(i); i++)
        output_printf(&names, "%s, ", sort_key_at(i)->name);
    return error_hint(error_new("sear has no sort key '%s'", word), "The keys are %sand the fields of tracepoints.",
                      output_string(&names));
}

static struct error *check_mode(const struct sort_key *key, const struct key_options *options)
{
    if (key->traits & KEY_NEEDS_BRANCHES && !options->counts_branches)
        return error_hint(error_new("the sort key '%s' is for a report on branches", key->name),
                          "It needs a recording with branch stacks, and no --no-branch-stack.");
    if (key->traits & KEY_NEEDS_MEMORY_MODE && !options->is_memory_mode)
        return error_hint(error_new("the sort key '%s' is for a report on memory accesses", key->name),
                          "Add --mem-mode.");
    return NULL;
}

static struct error *add_key(struct sort_order *order, const struct sort_key *key, size_t *index)
{
    TRY(check_mode(key, &order->options));
    size_t place = 0;
    while (place < order->count &&
           !(order->keys[place]->event == key->event && text_equals(order->keys[place]->name, key->name)))
        place++;
    if (place == MAX_SORT_KEYS)
        return error_new("a report can have at most %d sort keys", MAX_SORT_KEYS);
    if (place == order->count)
        order->keys[order->count++] = key;
    order->traits |= key->traits;
    if (index)
        *index = place;
    return NULL;
}

struct error *sort_order_add(struct sort_order *order, const char *word, size_t *index)
{
    const struct sort_key *key = find_key(word);
    if (key) {
        if (key == trace_keys)
            find_trace_formats(order);
        return add_key(order, key, index);
    }
    AUTO_VEC key_list fields = {0};
    TRY(find_field_keys(order, word, &fields));
    if (!fields.count)
        return refuse_key(word);
    for (size_t i = 0; i < fields.count; i++)
        TRY(add_key(order, fields.items[i], i ? NULL : index));
    return NULL;
}

struct error *sort_order_complete(struct sort_order *order, const char *text)
{
    if (text && strstr(text, "symbol"))
        TRY(sort_order_add(order, order->options.counts_branches ? "ipc_lbr" : "ipc_null", NULL));
    return order->options.parent ? sort_order_add(order, "parent", NULL) : NULL;
}

const char *sort_default_keys(const struct sort_order *order)
{
    if (order->options.counts_branches)
        return "comm,dso_from,symbol_from,symbol_to,cycles";
    if (order->options.is_memory_mode)
        return "local_weight,mem,sym,dso,symbol_daddr,dso_daddr,snoop,tlb,locked,blocked,local_ins_lat,"
               "local_p_stage_cyc";
    if (!profile_recording(order->profile)->is_pipe_format && has_only_tracepoints(order))
        return order->options.is_raw_trace ? "trace_fields" : "trace";
    return "comm,dso,symbol";
}
