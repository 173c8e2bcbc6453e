#include "view/flame/plain_name.h"

#include <ctype.h>

#include "base/text.h"

static bool ends_with(const char *start, const char *end, const char *suffix)
{
    size_t size = strlen(suffix);
    return (size_t)(end - start) >= size && memcmp(end - size, suffix, size) == 0;
}

static const char *before_qualifiers(const char *start, const char *end)
{
    static const char *const last_first[] = {" &&", " &", " volatile", " const"};
    for (size_t i = 0; i < ARRAY_SIZE(last_first); i++)
        if (ends_with(start, end, last_first[i]))
            end -= strlen(last_first[i]);
    return end;
}

/* The parenthesis that opens the parameters, or NULL. */
static const char *find_parameters(const char *start, const char *end)
{
    const char *at = before_qualifiers(start, end);
    if (!ends_with(start, at, ")"))
        return NULL;
    for (long depth = 0; --at > start;) {
        depth += (*at == ')') - (*at == '(');
        if (!depth)
            return strchr(" .", at[-1]) || ends_with(start, at, "operator") ? NULL : at;
    }
    return NULL;
}

/* Only a template's name has a return type. An operator's own brackets and blanks end the search. */
static const char *after_return_type(const char *start, const char *end)
{
    if (!ends_with(start, end, ">"))
        return start;
    const char *name = start;
    long depth = 0;
    for (const char *at = start; at < end; at++) {
        depth += (*at == '<' || *at == '(' || *at == '{') - (*at == '>' || *at == ')' || *at == '}');
        if (depth)
            continue;
        if (*at == 'o' && text_starts_with(at, "operator") && !isalnum((unsigned char)at[8]) && at[8] != '_')
            break;
        if (*at == ' ' && !text_starts_with(at, " const::"))
            name = at + 1;
    }
    return name;
}

void plain_name_write(struct output *out, const char *name, bool with_parameters)
{
    const char *suffix = strchrnul(name, '@');
    bool is_version = *suffix && (suffix[1] == '@' || isupper((unsigned char)suffix[1]));
    const char *clone = memmem(name, (size_t)(suffix - name), " [clone ", strlen(" [clone "));
    const char *end = clone ? clone : suffix;
    const char *parameters = find_parameters(name, end);
    if (parameters) {
        name = after_return_type(name, parameters);
        end = with_parameters ? end : parameters;
    }
    output_bytes(out, name, (size_t)(end - name));
    output_text(out, is_version ? "" : suffix);
}
