#include "events/syntax.h"

#include <ctype.h>
#include <linux/hw_breakpoint.h>

#include "base/text.h"
#include "events/generic.h"
#include "events/modifiers.h"

#define BLANKS " \t\n\r\v\f"
#define PUNCTUATION ",:/{}='" BLANKS

enum {
    EXCERPT_REACH = 48 /* on each side of a caret, so that a terminal does not fold the line */
};

struct parser {
    const char *text, *at;
    struct arena *arena;
    struct written_list *list;
};

struct error *syntax_point_at(struct error *error, const char *text, size_t place)
{
    size_t start = place > EXCERPT_REACH ? place - EXCERPT_REACH : 0;
    size_t end = min_u64(strlen(text), place + EXCERPT_REACH);
    AUTO_FREE char *excerpt =
        xasprintf("%s%.*s%s", start ? "..." : "", (int)(end - start), text + start, text[end] ? "..." : "");
    for (char *character = excerpt; *character; character++)
        if (isspace((unsigned char)*character))
            *character = ' ';
    AUTO_FREE char *advice = error->hint ? xasprintf("\n%s", error->hint) : xstrdup("");
    return error_hint(error, "%s\n%*s^%s", excerpt, (int)(place - start + (start ? strlen("...") : 0)), "", advice);
}

static size_t place_of(const struct parser *parser)
{
    return (size_t)(parser->at - parser->text);
}

/* The fault lies that many characters behind the parser. */
static struct error *syntax_error(const struct parser *parser, size_t behind, const char *problem)
{
    size_t place = place_of(parser) - behind;
    return syntax_point_at(error_new("bad event syntax at column %zu: %s", place + 1, problem), parser->text, place);
}

static void skip_blanks(struct parser *parser)
{
    parser->at += strspn(parser->at, BLANKS);
}

static bool take_adjacent(struct parser *parser, char expected)
{
    bool is_there = *parser->at == expected;
    parser->at += is_there;
    return is_there;
}

static bool take(struct parser *parser, char expected)
{
    skip_blanks(parser);
    return take_adjacent(parser, expected);
}

static const char *take_until(struct parser *parser, const char *delimiters)
{
    size_t size = strcspn(parser->at, delimiters);
    parser->at += size;
    return arena_copy(parser->arena, parser->at - size, size);
}

static const char *take_word(struct parser *parser)
{
    skip_blanks(parser);
    return take_until(parser, PUNCTUATION);
}

static struct error *parse_number(struct parser *parser, uint64_t *number, const char *problem)
{
    const char *digits = take_word(parser);
    return text_to_u64(digits, number) ? NULL : syntax_error(parser, strlen(digits), problem);
}

static struct error *parse_modifiers(struct parser *parser, const char **letters)
{
    *letters = take_until(parser, PUNCTUATION);
    size_t fault;
    const char *problem = modifiers_check(*letters, &fault);
    return problem ? syntax_error(parser, strlen(*letters) - fault, problem) : NULL;
}

static struct error *parse_value(struct parser *parser, struct written_term *term)
{
    bool is_quoted = take(parser, '\'');
    term->value_place = place_of(parser);
    term->value = take_until(parser, is_quoted ? "'" : ",/{}" BLANKS);
    if (!*term->value)
        return syntax_error(parser, 0, "expected a value");
    return is_quoted && !take(parser, '\'') ? syntax_error(parser, 0, "expected a closing quote") : NULL;
}

static struct error *parse_terms(struct parser *parser, struct written_terms *terms)
{
    AUTO_VEC VEC(struct written_term) found = {0};
    do {
        struct written_term term = {.name = take_word(parser)};
        term.place = term.value_place = place_of(parser) - strlen(term.name);
        if (!*term.name)
            return syntax_error(parser, 0, "expected a term such as period=1000");
        if (take(parser, '='))
            TRY(parse_value(parser, &term));
        vec_push(&found, term);
    } while (take(parser, ','));
    *terms =
        (struct written_terms){arena_copy(parser->arena, found.items, found.count * sizeof *found.items), found.count};
    return NULL;
}

static struct error *parse_access(struct parser *parser, uint32_t *access)
{
    for (const char *letter = take_word(parser); *letter; letter++) {
        uint32_t bit = *letter == 'r'   ? HW_BREAKPOINT_R
                       : *letter == 'w' ? HW_BREAKPOINT_W
                       : *letter == 'x' ? HW_BREAKPOINT_X
                                        : 0;
        if (!bit || *access & bit)
            return syntax_error(parser, strlen(letter), "expected the access to watch: r, w, rw or x");
        *access |= bit;
    }
    return NULL;
}

static struct error *parse_breakpoint(struct parser *parser, struct written_event *event)
{
    struct written_breakpoint *breakpoint = arena_new(parser->arena, struct written_breakpoint);
    event->breakpoint = breakpoint;
    TRY(parse_number(parser, &breakpoint->address, "expected an address, as in mem:0x1000/8:w"));
    if (*parser->at == '/' && isdigit((unsigned char)parser->at[1]) && take(parser, '/'))
        TRY(parse_number(parser, &breakpoint->length, "expected a length in bytes"));
    if (*parser->at == ':' && strspn(parser->at + 1, "rwx") && take(parser, ':'))
        TRY(parse_access(parser, &breakpoint->access));
    return NULL;
}

/* A C++ name has "::" in it, and any punctuation between its brackets. A marker's has one colon. */
static size_t function_length(const char *text)
{
    bool awaits_colon = *text == '%' || text_starts_with(text, "sdt_");
    size_t length = 0;
    for (size_t depth = 0; text[length]; length++) {
        if (strchr("(<", text[length]))
            depth++;
        else if (depth)
            depth -= strchr(")>", text[length]) != NULL;
        else if (text_starts_with(text + length, "::"))
            length++;
        else if (text[length] == ':' && awaits_colon)
            awaits_colon = false;
        else if (strchr("+" PUNCTUATION, text[length]))
            break;
    }
    return length;
}

/* It has that length, unless it is in quotes. */
static struct error *parse_probe_part(struct parser *parser, size_t length, const char **part, const char *problem)
{
    bool is_quoted = take_adjacent(parser, '\'');
    if (is_quoted)
        length = strcspn(parser->at, "'");
    *part = arena_copy(parser->arena, parser->at, length);
    parser->at += length;
    if (!length)
        return syntax_error(parser, 0, problem);
    return is_quoted && !take_adjacent(parser, '\'') ? syntax_error(parser, 0, "expected a closing quote") : NULL;
}

static bool is_probe(const char *name)
{
    return (*name == 'u' || *name == 'k') && (text_equals(name + 1, "probe") || text_equals(name + 1, "retprobe"));
}

static struct error *parse_probe(struct parser *parser, struct written_event *event)
{
    static const char user_form[] = "expected a file and a function, as in uprobe:./program:main";
    struct written_probe *probe = arena_new(parser->arena, struct written_probe);
    event->probe = probe;
    probe->is_return = text_ends_with(event->name, "retprobe");
    if (*event->name == 'u') {
        TRY(parse_probe_part(parser, strcspn(parser->at, ":"), &probe->file, user_form));
        if (!take_adjacent(parser, ':'))
            return syntax_error(parser, 0, user_form);
    }
    TRY(parse_probe_part(parser, function_length(parser->at), &probe->function, "expected a function"));
    if (take_adjacent(parser, '+'))
        TRY(parse_number(parser, &probe->offset, "expected an offset in bytes"));
    probe->length = place_of(parser) - event->place;
    return NULL;
}

/* After "NAME:" come modifiers, unless the letters cannot be, or more follows them than may follow modifiers. */
static bool is_tracepoint(const char *name, const char *rest)
{
    struct perf_event_attr ignored;
    if (generic_event_find(name, &ignored) || tool_event_find(name) || strchr(name, '.'))
        return false;
    size_t length = strcspn(rest, PUNCTUATION);
    return strspn(rest, MODIFIER_LETTERS) < length || (length && (rest[length] == ':' || rest[length] == '/'));
}

static struct error *parse_subject(struct parser *parser, struct written_event *event)
{
    event->name = take_word(parser);
    event->place = place_of(parser) - strlen(event->name);
    if (!*event->name)
        return syntax_error(parser, 0, "expected an event");
    if (text_equals(event->name, "mem") && take_adjacent(parser, ':'))
        return parse_breakpoint(parser, event);
    if (is_probe(event->name) && take_adjacent(parser, ':'))
        return parse_probe(parser, event);
    if (*parser->at == ':' && is_tracepoint(event->name, parser->at + 1) && take(parser, ':'))
        event->tracepoint = take_word(parser);
    return NULL;
}

static struct error *parse_event(struct parser *parser)
{
    struct written_event event = {.modifiers = ""};
    TRY(parse_subject(parser, &event));
    event.has_terms = take_adjacent(parser, '/');
    if (event.has_terms && !take(parser, '/')) {
        TRY(parse_terms(parser, &event.terms));
        if (!take(parser, '/'))
            return syntax_error(parser, 0, "expected ',' or '/'");
    }
    if (take_adjacent(parser, ':') || event.has_terms)
        TRY(parse_modifiers(parser, &event.modifiers));
    event.text = arena_copy(parser->arena, parser->text + event.place, place_of(parser) - event.place);
    vec_push(&parser->list->events, event);
    return NULL;
}

static struct error *parse_group(struct parser *parser, struct written_item *item)
{
    do
        TRY(parse_event(parser));
    while (take(parser, ','));
    if (!take(parser, '}'))
        return syntax_error(parser, 0, "expected ',' or '}'");
    return take(parser, ':') ? parse_modifiers(parser, &item->modifiers) : NULL;
}

static struct error *parse_item(struct parser *parser)
{
    const char *start = parser->at;
    const char *name = take_word(parser);
    struct written_item item = {.first_event = parser->list->events.count, .modifiers = ""};
    item.is_group = take(parser, '{');
    if (item.is_group)
        item.group_name = *name ? name : NULL;
    else
        parser->at = start;
    TRY(item.is_group ? parse_group(parser, &item) : parse_event(parser));
    item.event_count = parser->list->events.count - item.first_event;
    vec_push(&parser->list->items, item);
    return NULL;
}

static struct error *expect_end(const struct parser *parser)
{
    return *parser->at ? syntax_error(parser, 0, "expected ',' or the end") : NULL;
}

struct error *syntax_parse_list(const char *text, struct arena *arena, struct written_list *list)
{
    struct parser parser = {text, text, arena, list};
    do
        TRY(parse_item(&parser));
    while (take(&parser, ','));
    return expect_end(&parser);
}

struct error *syntax_parse_terms(const char *text, struct arena *arena, struct written_terms *terms)
{
    struct parser parser = {text, text, arena, NULL};
    TRY(parse_terms(&parser, terms));
    return expect_end(&parser);
}

void written_list_free(struct written_list *list)
{
    vec_free(&list->events);
    vec_free(&list->items);
}
