#include "events/probe/syntax.h"

#include <ctype.h>
#include <limits.h>

#include "base/text.h"
#include "events/probe/names.h"

#define BLANKS " \t\r\n"

enum {
    LAST_LINE = INT_MAX / 2,
    MOST_STEPS = 64
};

/* The first of those characters that is not escaped and is no part of a C++ name, or else the end. */
static const char *find_special(const char *text, const char *specials)
{
    size_t depth = 0;
    for (const char *at = text;; at++) {
        at += operator_length(at);
        if (!*at)
            return at;
        if ((*at == '\\' && at[1]) || text_starts_with(at, "::"))
            at++;
        else if (*at == '(' || *at == '<')
            depth++;
        else if (depth)
            depth -= *at == ')' || *at == '>';
        else if (strchr(specials, *at) && !(text_starts_with(at, " const") && at > text && at[-1] == ')'))
            return at;
    }
}

/* Consumes a name, and gives it without its escapes. */
static const char *take_name(const char **text, const char *specials, struct arena *arena)
{
    const char *end = find_special(*text, specials);
    char *name = arena_alloc(arena, (size_t)(end - *text) + 1);
    for (char *next = name; *text < end; (*text)++) {
        *text += **text == '\\' && *text + 1 < end;
        *next++ = **text;
    }
    return name;
}

static struct error *take_number(const char **text, int base, uint64_t limit, uint64_t *number)
{
    char *end;
    *number = strtoull(*text, &end, base);
    if (!isdigit((unsigned char)**text) || *number > limit)
        return error_new("'%s' is not a line or an offset", *text);
    *text = end;
    return NULL;
}

static struct error *take_line(const char **text, int *line)
{
    uint64_t number;
    TRY(take_number(text, 10, LAST_LINE, &number));
    *line = (int)number;
    return NULL;
}

static struct error *take_event_name(const char **text, struct arena *arena, struct probe_spec *spec)
{
    const char *end = find_special(*text, "=;@+%" BLANKS);
    if (*end != '=')
        return NULL;
    char *name = arena_copy(arena, *text, (size_t)(end - *text));
    char *colon = strchr(name, ':');
    if (colon) {
        *colon = 0;
        spec->group = name;
    }
    spec->event = colon ? colon + 1 : name;
    *text = end + 1;
    if (is_tracefs_name(name) && is_tracefs_name(spec->event))
        return NULL;
    return error_new("the name of a group or an event has only letters, digits and '_', and no digit first");
}

static struct error *take_suffix(const char **text, struct arena *arena, struct probe_spec *spec)
{
    char sign = *(*text)++;
    if (sign == ':')
        return take_line(text, &spec->first_line);
    if (sign == '+')
        return take_number(text, 0, UINT32_MAX, &spec->offset);
    if (sign == '@' && !spec->file) {
        spec->file = take_name(text, ":;+%" BLANKS, arena);
    } else if (sign == ';') {
        size_t length = strcspn(*text, BLANKS);
        spec->lazy_pattern = arena_copy(arena, *text, length);
        *text += length;
    } else if (sign == '%' && text_starts_with(*text, "return")) {
        spec->is_return = true;
        *text += strlen("return");
    } else {
        return error_new("'%s' was not expected", *text - 1);
    }
    return NULL;
}

static struct error *take_point(const char **text, struct arena *arena, struct probe_spec *spec)
{
    const char *name = take_name(text, ":;+@%" BLANKS, arena);
    bool is_file = (**text == ':' || **text == ';') && strchr(name, '.') && !strchr(name, '(');
    if (*name)
        *(is_file ? &spec->file : &spec->function) = name;
    while (**text && !strchr(BLANKS, **text))
        TRY(take_suffix(text, arena, spec));
    spec->last_line = spec->lazy_pattern ? INT_MAX : spec->first_line;
    if (!!spec->first_line + !!spec->offset + !!spec->lazy_pattern + spec->is_return > 1)
        return error_new("a line, an offset, a pattern and %%return exclude each other");
    if (!spec->function && !(spec->file && spec->last_line))
        return error_new("it needs a function, or a file with a line or a pattern");
    return NULL;
}

static const char *take_identifier(const char **text, struct arena *arena)
{
    size_t length = strcspn(*text, ".-[");
    *text += length;
    return arena_copy(arena, *text - length, length);
}

static struct error *take_step(const char **text, struct arena *arena, struct probe_step *step)
{
    if (**text == '[') {
        char *end;
        *step = (struct probe_step){STEP_INDEX, .index = strtoll(*text + 1, &end, 0)};
        if (end == *text + 1 || *end != ']' || step->index != (int32_t)step->index)
            return error_new("an index must be a number, unlike '%s'", *text);
        *text = end + 1;
        return NULL;
    }
    if (**text != '.' && !text_starts_with(*text, "->"))
        return error_new("'%s' was not expected", *text);
    step->kind = **text == '.' ? STEP_MEMBER : STEP_ARROW;
    *text += step->kind == STEP_MEMBER ? 1 : 2;
    step->member = take_identifier(text, arena);
    return *step->member ? NULL : error_new("a member's name is missing");
}

static struct error *parse_variable(char *text, struct arena *arena, struct probe_argument *argument)
{
    char *attribute = strstr(text, "@user");
    if (attribute) {
        argument->in_user_memory = true;
        memmove(attribute, attribute + strlen("@user"), strlen(attribute + strlen("@user")) + 1);
    }
    const char *rest = strsep(&text, ":");
    argument->cast = text;
    argument->variable = take_identifier(&rest, arena);
    const char *last_name = argument->variable;
    struct probe_step **tail = &argument->steps;
    for (unsigned count = 0; *rest; count++, tail = &(*tail)->next) {
        if (count == MOST_STEPS)
            return error_new("'%s' has too many members", argument->variable);
        *tail = arena_new(arena, struct probe_step);
        TRY(take_step(&rest, arena, *tail));
        last_name = (*tail)->member ? (*tail)->member : last_name;
    }
    if (argument->steps && !argument->name)
        argument->name = last_name;
    return NULL;
}

static struct error *parse_argument(char *text, struct arena *arena, struct probe_argument *argument)
{
    if (strchr(text, '=') && *text != '\\') {
        argument->name = strsep(&text, "=");
        if (!is_tracefs_name(argument->name) || !*text)
            return error_new("'%s=%s' is not of the form NAME=VALUE", argument->name, text);
    }
    argument->text = arena_strdup(arena, text);
    if (text_equals(text, "$params"))
        argument->kind = ARGUMENT_PARAMETERS;
    else if (text_equals(text, "$vars"))
        argument->kind = ARGUMENT_LOCALS;
    else if (strchr("$%@+-\\", *text))
        argument->kind = ARGUMENT_RAW;
    else
        return parse_variable(text, arena, argument);
    return NULL;
}

static struct error *parse_arguments(const char *text, struct arena *arena, struct probe_spec *spec)
{
    struct probe_argument **tail = &spec->arguments;
    for (char *rest = arena_strdup(arena, text), *word; (word = strsep(&rest, BLANKS));) {
        if (!*word)
            continue;
        *tail = arena_new(arena, struct probe_argument);
        TRY(parse_argument(word, arena, *tail));
        if (text_starts_with((*tail)->text, "$retval") && !spec->is_return)
            return error_new("$retval needs %%return");
        tail = &(*tail)->next;
    }
    if (spec->is_return && probe_wants_variables(spec))
        return error_new("variables are gone when a function returns; $retval and registers remain");
    if (spec->marker && probe_wants_variables(spec))
        return error_new("a marker brings its own arguments");
    return NULL;
}

static struct error *parse_probe(const char *text, struct arena *arena, struct probe_spec *spec)
{
    text += strspn(text, BLANKS);
    TRY(take_event_name(&text, arena, spec));
    const char *start = text;
    const char *word = arena_copy(arena, text, strcspn(text, BLANKS));
    if (is_marker_name(word)) {
        spec->marker = word;
        text += strlen(word);
    } else {
        TRY(take_point(&text, arena, spec));
    }
    spec->point = arena_copy(arena, start, (size_t)(text - start));
    return parse_arguments(text, arena, spec);
}

struct error *probe_parse(const char *text, struct arena *arena, struct probe_spec *out)
{
    *out = (struct probe_spec){0};
    return error_wrap(parse_probe(text, arena, out), "bad probe '%s'", text);
}

static struct error *parse_range(const char *text, struct probe_spec *spec)
{
    TRY(take_line(&text, &spec->first_line));
    char sign = *text;
    if (sign == '+' || sign == '-') {
        text++;
        TRY(take_line(&text, &spec->last_line));
        spec->last_line += sign == '+' ? spec->first_line - 1 : 0;
    }
    if (*text)
        return error_new("'%s' was not expected", text);
    return spec->last_line < spec->first_line ? error_new("it ends before it starts") : NULL;
}

struct error *probe_parse_lines(const char *text, struct arena *arena, struct probe_spec *out)
{
    *out = (struct probe_spec){.point = text, .last_line = INT_MAX};
    const char *name = take_name(&text, ":@", arena);
    if (*text == '@') {
        text++;
        out->file = take_name(&text, ":", arena);
    }
    *(!out->file && strpbrk(name, "./") && !strchr(name, '(') ? &out->file : &out->function) = name;
    return *text ? error_wrap(parse_range(text + 1, out), "bad range of lines '%s'", out->point) : NULL;
}

bool probe_wants_variables(const struct probe_spec *spec)
{
    for (const struct probe_argument *argument = spec->arguments; argument; argument = argument->next)
        if (argument->kind != ARGUMENT_RAW)
            return true;
    return false;
}
