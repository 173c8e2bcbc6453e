#include "cli/color_option.h"

#include <strings.h>

#include "cli/console.h"

struct error *color_option_parse(void *field, const struct option_use *use)
{
    static const struct {
        const char *word;
        enum choice choice;
    } words[] = {{"always", CHOICE_YES}, {"auto", CHOICE_UNSET}, {"true", CHOICE_UNSET},
                 {"yes", CHOICE_UNSET},  {"on", CHOICE_UNSET},   {"never", CHOICE_NO},
                 {"false", CHOICE_NO},   {"no", CHOICE_NO},      {"off", CHOICE_NO}};
    const char *word = use->negated ? "never" : use->value ? use->value : "always";
    for (size_t i = 0; i < ARRAY_SIZE(words); i++) {
        if (strcasecmp(words[i].word, word) == 0) {
            *(enum choice *)field = words[i].choice;
            return NULL;
        }
    }
    return error_new("'%s' is none of 'always', 'never' and 'auto'", word);
}

bool color_is_wanted(enum choice choice, const struct output *out)
{
    if (choice != CHOICE_UNSET)
        return choice == CHOICE_YES;
    const char *refusal = getenv("NO_COLOR");
    return out->terminal && !console_is_dumb() && !(refusal && *refusal);
}
