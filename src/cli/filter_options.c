#include "cli/filter_options.h"

struct error *filter_parse_names(void *field, const struct option_use *use)
{
    return name_list_parse(field, use->value);
}

struct error *filter_parse_numbers(void *field, const struct option_use *use)
{
    return number_list_parse(field, use->value);
}

struct error *filter_parse_times(void *field, const struct option_use *use)
{
    return time_list_parse(field, use->value);
}

#define FIELD(name) OPTION_CUSTOM, offsetof(struct filter, name)

const struct option_spec filter_options[] = {
    {'c', "comms", FIELD(comms), "NAMES", "only threads with these names", .parse = filter_parse_names},
    {'d', "dsos", FIELD(modules), "NAMES", "only code in these programs and libraries", .parse = filter_parse_names},
    {'S', "symbols", FIELD(symbols), "FUNCTIONS", "only these functions", .parse = filter_parse_names},
    {0, "pid", FIELD(pids), "PIDS", "only these processes", .parse = filter_parse_numbers},
    {0, "tid", FIELD(tids), "TIDS", "only these threads", .parse = filter_parse_numbers},
    {'C', "cpu", FIELD(cpus), "CPUS", "only samples taken on these CPUs, as in 0,4-7", .parse = filter_parse_numbers},
    {0, "time", FIELD(times), "SPANS", "only these times: START,STOP in seconds, or 10%/2, or 0%-10%",
     .parse = filter_parse_times},
    {0},
};
