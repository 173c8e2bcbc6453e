#include "perfdata/describe.h"
#include "perfdata/feature_parsers.h"
#include "perfdata/tracing_data.h"

void read_tracing_data(struct recording *recording, struct cursor *in)
{
    CLEANUP(tracing_data_free) struct tracing_data data = tracing_data_parse(*in);
    vec_foreach (format, &data.formats) {
        AUTO_FREE char *name = xasprintf("%s:%.*s", format->system, (int)cursor_left(&format->name), format->name.at);
        name_tracepoint(recording, format->id, name);
    }
}
