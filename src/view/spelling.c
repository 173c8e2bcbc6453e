#include "view/spelling.h"

#include "base/text.h"
#include "view/flame/plain_name.h"

static const char *skip_tags(const char *text)
{
    while (text_starts_with(text, "[abi:") && strchr(text, ']'))
        text = strchr(text, ']') + 1;
    return text;
}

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

static bool is_spelled_from_start(const char *full, const char *name)
{
    for (; *name; name++, full++) {
        if (*full != *name)
            full = skip_tags(full);
        if (*full != *name)
            full = skip_template_arguments(full);
        if (*full != *name)
            return false;
    }
    full = skip_tags(full);
    if (!*full || *full == '(')
        return true;
    return *full == '<' && full[1] != '<' && full[1] != '(' && full[1] != '=' && *skip_template_arguments(full) == '(';
}

/* A filter asks this of every sample, and finding the end of a return type is slow. */
static bool may_follow_return_type(const char *full, const char *name)
{
    size_t end = strcspn(name, "<([");
    const char *colon = memrchr(name, ':', end), *word = colon ? colon + 1 : name;
    return strstr(full, ">(") && memmem(full, strlen(full), word, (size_t)(name + end - word));
}

bool is_spelled(const char *full, const char *name)
{
    if (!*name)
        return false;
    if (is_spelled_from_start(full, name))
        return true;
    if (!may_follow_return_type(full, name))
        return false;
    CLEANUP(output_free) struct output plain = {0};
    plain_name_write(&plain, full, true);
    return is_spelled_from_start(output_string(&plain), name);
}
