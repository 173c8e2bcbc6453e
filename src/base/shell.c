#include "base/shell.h"

#include <ctype.h>

static bool is_plain(const char *word)
{
    for (const char *next = word; *next; next++)
        if (!isalnum((unsigned char)*next) && !strchr("+,-./:_", *next))
            return false;
    return *word != 0;
}

void output_shell_word(struct output *out, const char *word)
{
    if (is_plain(word)) {
        output_text(out, word);
        return;
    }
    output_char(out, '\'');
    for (; *word; word++) {
        if (*word == '\'')
            output_text(out, "'\\''");
        else
            output_char(out, *word);
    }
    output_char(out, '\'');
}
