#include "view/dump.h"

#include "view/record_text.h"

struct error *dump_write(struct reader *reader, UNUSED const struct dump_options *options, struct output *out)
{
    for (;;) {
        CLEANUP(block_release) struct block block = {0};
        TRY(reader_next(reader, &block));
        if (!block.size)
            return NULL;
        for (size_t done = 0; done < block.size;) {
            struct record record = record_at(block.bytes + done);
            record_text(out, &record);
            done += record.size;
        }
    }
}
