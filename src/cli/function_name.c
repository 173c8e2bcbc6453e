#include "cli/function_name.h"

#include "base/text.h"
#include "view/flame/plain_name.h"

static const char *skip_template_arguments(const char *text)
{
    if (*text != '<')
        return text;
    for (long depth = 0; *text;) {
        depth += (*text == '<') - (*text == '>');
        text++;
        if (!depth)
            break;
    }
    return text;
}

/* Whether the full name is that one, but for any template arguments and the parameters that it leaves out. */
static bool is_spelled(const char *full, const char *name)
{
    for (; *name; name++, full++) {
        if (*full != *name)
            full = skip_template_arguments(full);
        if (*full != *name)
            return false;
    }
    if (!*full || *full == '(')
        return true;
    return *full == '<' && full[1] != '<' && full[1] != '(' && full[1] != '=' && *skip_template_arguments(full) == '(';
}

bool function_is_called(const struct function *function, const char *name)
{
    CLEANUP(output_free) struct output plain = {0};
    plain_name_write(&plain, function->name, true);
    return *name && (is_spelled(function->name, name) || is_spelled(output_string(&plain), name) ||
                     text_equals(function->mangled, name));
}

struct error *function_suggest_names(struct error *error, const struct hot_list *list, const char *word)
{
    enum {
        MAX_SUGGESTIONS = 3
    };
    CLEANUP(output_free) struct output names = {0};
    const char *shown[MAX_SUGGESTIONS] = {0};
    struct nearest nearest = {.word = word};
    size_t count = 0;
    vec_foreach (hot, &list->functions) {
        const char *name = hot->function->name;
        nearest_consider(&nearest, name);
        if (count < MAX_SUGGESTIONS && strcasestr(name, word) && name != shown[0] && name != shown[1]) {
            output_printf(&names, "%s'%s'", count ? " or " : "", name);
            shown[count++] = name;
        }
    }
    if (count)
        return error_hint(error, "Did you mean %s?", output_string(&names));
    if (nearest.best)
        return error_hint(error, "Did you mean '%s'?", nearest.best);
    return error_hint(error,
                      "'sear report' lists the sampled functions. For inlined code, name the function it is in.");
}
