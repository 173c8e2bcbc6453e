#include "view/stats.h"

#include <inttypes.h>

struct error *stats_write(struct reader *reader, bool skip_empty, struct output *out)
{
    uint64_t counts[RECORD_TYPE_LIMIT] = {0}, total = 0;
    for (;;) {
        CLEANUP(block_release) struct block block = {0};
        TRY(reader_next(reader, &block));
        if (!block.size)
            break;
        for (size_t done = 0; done < block.size; total++) {
            struct record record = record_at(block.bytes + done);
            counts[record.type < RECORD_TYPE_LIMIT ? record.type : 0]++;
            done += record.size;
        }
    }
    output_printf(out, "\nAggregated stats:\n%20s events: %10" PRIu64 "\n", "TOTAL", total);
    for (uint32_t type = 1; type < RECORD_TYPE_LIMIT; type++)
        if (record_type_name(type) && (counts[type] || !skip_empty))
            output_printf(out, "%20s events: %10" PRIu64 "  (%4.1f%%)\n", record_type_name(type), counts[type],
                          100.0 * (double)counts[type] / (double)total);
    return NULL;
}
