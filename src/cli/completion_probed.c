#include "cli/completion_values.h"
#include "events/probe/target.h"

struct error *completion_offer_probed(struct completion *completion)
{
    const struct probe_options options = {.program = completion->program};
    CLEANUP(probe_target_close) struct probe_target target = {0};
    TRY(probe_target_open(&target, &options));
    vec_foreach (symbol, &target.image.symbols)
        if (symbol->is_function)
            completion_offer(completion, symbol->name, NULL);
    return NULL;
}
