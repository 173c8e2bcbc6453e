#include "trace/labelled_words.h"

#include <inttypes.h>

void labelled_words_write(struct output *out, struct cursor *in, const struct labelled_word *words, size_t count)
{
    for (size_t i = 0; i < count && cursor_left(in) >= sizeof(uint64_t); i++)
        output_printf(out, words[i].is_hex ? "%s%#" PRIx64 "\n" : "%s%" PRIu64 "\n", words[i].label, cursor_u64(in));
}
