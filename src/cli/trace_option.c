#include "cli/trace_option.h"

static struct error *parse_letters(void *field, const struct option_use *use)
{
    struct trace_choice *choice = field;
    *choice = (struct trace_choice){use->value, use->negated ? CHOICE_NO : CHOICE_YES};
    return trace_options_parse(use->value, &(struct trace_options){0});
}

const struct option_spec trace_choice_options[] = {
    {0, "itrace", OPTION_CUSTOM, 0, "LETTERS", "which samples to make of a hardware trace, as in --itrace=i100ib",
     OPTION_VALUE_ATTACHED | OPTION_NEGATABLE, parse_letters},
    {0},
};

struct error *trace_choice_settle(const struct trace_choice *choice, struct trace_options *options)
{
    options->is_unchosen = choice->is_wanted == CHOICE_UNSET;
    return choice->is_wanted == CHOICE_NO ? NULL : trace_options_parse(choice->letters, options);
}
