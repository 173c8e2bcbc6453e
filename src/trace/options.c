#include "trace/options.h"

#include <ctype.h>

#include "base/text.h"

enum {
    USUAL_PERIOD_NS = 100000,
    USUAL_CALLCHAIN_SIZE = 16,
    USUAL_BRANCH_STACK_SIZE = 64,
    LARGEST_STACK_SIZE = 1024
};

struct parser {
    const char *at;
    struct trace_options *options;
    bool has_period;
};

static void skip_separators(struct parser *parser)
{
    parser->at += strspn(parser->at, " ,");
}

static bool take_number(struct parser *parser, uint64_t *value)
{
    skip_separators(parser);
    if (!isdigit((unsigned char)*parser->at))
        return false;
    char *end;
    *value = strtoull(parser->at, &end, 10);
    parser->at = end;
    return true;
}

static struct error *parse_period(struct parser *parser)
{
    static const struct {
        const char *name;
        enum trace_period_unit unit;
        uint64_t factor;
    } units[] = {{"i", PERIOD_INSTRUCTIONS, 1},
                 {"t", PERIOD_TICKS, 1},
                 {"ms", PERIOD_NANOSECONDS, 1000000},
                 {"us", PERIOD_NANOSECONDS, 1000},
                 {"ns", PERIOD_NANOSECONDS, 1}};
    struct trace_options *options = parser->options;
    if (!take_number(parser, &options->period))
        return NULL;
    parser->has_period = true;
    skip_separators(parser);
    for (size_t i = 0; i < ARRAY_SIZE(units); i++) {
        if (!text_starts_with(parser->at, units[i].name))
            continue;
        parser->at += strlen(units[i].name);
        options->period_unit = units[i].unit;
        bool overflows = __builtin_mul_overflow(options->period, units[i].factor, &options->period);
        return overflows ? error_new("the period is too long") : NULL;
    }
    return *parser->at ? error_new("the unit of a period is i, t, ms, us or ns") : NULL;
}

static struct error *parse_size(struct parser *parser, uint64_t size, uint32_t *out)
{
    take_number(parser, &size);
    if (!size || size > LARGEST_STACK_SIZE)
        return error_new("the size of a stack is from 1 to %d", LARGEST_STACK_SIZE);
    *out = (uint32_t)size;
    return NULL;
}

/* Those of `e` and `d`, as in e-o and d+o. */
static struct error *parse_flags(struct parser *parser, char letter)
{
    struct trace_options *options = parser->options;
    for (; *parser->at == '+' || *parser->at == '-'; parser->at += 2) {
        bool is_added = parser->at[0] == '+';
        char flag = parser->at[1];
        if (letter == 'e' && flag == 'o')
            options->hides_overflows = !is_added;
        else if (letter == 'e' && flag == 'l')
            options->hides_losses = !is_added;
        else if (letter == 'd' && flag == 'o')
            options->logs_to_output = is_added;
        else if (letter != 'd' || (flag != 'a' && flag != 'e'))
            return error_new("'%c' has no flag '%.2s'", letter, parser->at);
        else if (is_added)
            return error_new("sear does not have perf's 'd+%c'", flag);
    }
    return NULL;
}

static bool *switch_of(struct trace_options *options, char letter)
{
    static const char letters[] = "iybcrxwpIfmtaMAZed";
    bool *const switches[] = {
        &options->instructions,     &options->cycles,
        &options->branches,         &options->calls,
        &options->returns,          &options->transactions,
        &options->ptwrites,         &options->power,
        &options->interrupts,       &options->first_level_cache,
        &options->last_level_cache, &options->tlb,
        &options->remote_access,    &options->memory,
        &options->approximates_ipc, &options->is_timeless,
        &options->errors,           &options->logs,
    };
    const char *place = strchr(letters, letter);
    return place ? switches[place - letters] : NULL;
}

static struct error *parse_letter(struct parser *parser)
{
    struct trace_options *options = parser->options;
    char letter = *parser->at++;
    bool *chosen = switch_of(options, letter);
    if (chosen)
        *chosen = true;
    switch (letter) {
    case 'i':
    case 'y':
        return parse_period(parser);
    case 'e':
    case 'd':
        return parse_flags(parser, letter);
    case 'g':
        return parse_size(parser, USUAL_CALLCHAIN_SIZE, &options->callchain_size);
    case 'G':
        return parse_size(parser, USUAL_CALLCHAIN_SIZE, &options->added_callchain_size);
    case 'l':
        return parse_size(parser, USUAL_BRANCH_STACK_SIZE, &options->branch_stack_size);
    case 's':
        return take_number(parser, &options->skipped) ? NULL : error_new("'s' needs a number");
    case 'q':
        options->quickness++;
        return NULL;
    case 'L':
    case 'o':
    case 'T':
        return error_new("sear does not have perf's '%c'", letter);
    default:
        return chosen ? NULL : error_new("there is no letter '%c'", letter);
    }
}

static void choose_usual_events(struct trace_options *options)
{
    options->branches = options->transactions = options->ptwrites = options->power = options->interrupts = true;
    options->first_level_cache = options->last_level_cache = options->tlb = options->remote_access = true;
    options->memory = options->errors = options->instructions = options->cycles = true;
}

struct error *trace_options_parse(const char *letters, struct trace_options *out)
{
    out->decodes = true;
    struct parser parser = {letters ? letters : "", out};
    if (!*parser.at)
        choose_usual_events(out);
    if (!*parser.at && out->is_for_script) {
        out->instructions = out->cycles = false;
        out->calls = true;
    }
    for (skip_separators(&parser); *parser.at; skip_separators(&parser))
        TRY(parse_letter(&parser));
    out->follows_calls |= out->callchain_size || out->added_callchain_size;
    out->branches |= out->calls || out->returns;
    if (!parser.has_period)
        out->period = USUAL_PERIOD_NS;
    return NULL;
}

void trace_options_fit_flow(struct trace_options *options)
{
    if (!options->is_unchosen || options->is_for_script)
        return;
    options->branches = false;
    options->callchain_size = options->added_callchain_size = USUAL_CALLCHAIN_SIZE;
    options->follows_calls = true;
}
