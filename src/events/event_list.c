/* list  = item {"," item}
 * item  = event | [name] "{" event {"," event} "}" [":" modifiers]
 * event = name [":" modifiers] | name "/" [term {"," term}] "/" [modifiers]
 * term  = name "=" value */
#include "events/event_list.h"

#include <ctype.h>

#include "base/text.h"
#include "events/generic.h"
#include "events/modifiers.h"

#define PUNCTUATION ",:/{}= \t\n"

struct parser {
    const char *text, *at;
    struct event_list *list;
};

static struct error *syntax_error(const struct parser *parser, const char *place, const char *problem)
{
    int column = (int)(place - parser->text);
    return error_hint(error_new("bad event syntax at column %d: %s", column + 1, problem), "%s\n%*s^", parser->text,
                      column, "");
}

static void skip_blanks(struct parser *parser)
{
    while (isspace((unsigned char)*parser->at))
        parser->at++;
}

static bool take(struct parser *parser, char expected)
{
    skip_blanks(parser);
    bool is_there = *parser->at == expected;
    parser->at += is_there;
    return is_there;
}

static const char *take_until(struct parser *parser, const char *delimiters)
{
    size_t size = strcspn(parser->at, delimiters);
    parser->at += size;
    return arena_copy(&parser->list->arena, parser->at - size, size);
}

static const char *take_word(struct parser *parser)
{
    skip_blanks(parser);
    return take_until(parser, PUNCTUATION);
}

static struct error *parse_modifiers(struct parser *parser, const char **letters)
{
    *letters = take_word(parser);
    size_t fault;
    const char *problem = modifiers_check(*letters, &fault);
    return problem ? syntax_error(parser, parser->at - strlen(*letters) + fault, problem) : NULL;
}

static struct error *parse_rate(struct parser *parser, struct event_spec *event, bool is_frequency)
{
    const char *digits = take_word(parser);
    uint64_t rate;
    if (!text_to_u64(digits, &rate) || rate > INT64_MAX)
        return syntax_error(parser, parser->at - strlen(digits), "expected a number");
    event->attr.sample_period = rate;
    event->attr.freq = is_frequency;
    event->has_rate = true;
    return NULL;
}

static struct error *parse_name(struct parser *parser, struct event_spec *event)
{
    bool is_quoted = take(parser, '\'');
    event->name = take_until(parser, is_quoted ? "'" : ",/{} ");
    event->has_custom_name = true;
    if (!*event->name)
        return syntax_error(parser, parser->at, "expected a name");
    return is_quoted && !take(parser, '\'') ? syntax_error(parser, parser->at, "expected a closing quote") : NULL;
}

static struct error *parse_term(struct parser *parser, struct event_spec *event)
{
    const char *term = take_word(parser);
    if (!*term)
        return syntax_error(parser, parser->at, "expected a term such as period=1000");
    bool is_name = text_equals(term, "name");
    if (!is_name && !text_equals(term, "period") && !text_equals(term, "freq"))
        return error_hint(error_new("the event term '%s' is not supported", term),
                          "The terms are period=N, freq=N and name=TEXT.");
    if (!take(parser, '='))
        return syntax_error(parser, parser->at, "expected '='");
    return is_name ? parse_name(parser, event) : parse_rate(parser, event, text_equals(term, "freq"));
}

static struct error *parse_terms(struct parser *parser, struct event_spec *event)
{
    if (take(parser, '/'))
        return NULL;
    do
        TRY(parse_term(parser, event));
    while (take(parser, ','));
    return take(parser, '/') ? NULL : syntax_error(parser, parser->at, "expected ',' or '/'");
}

/* The kind of event that a name which is not generic looks like, by what follows it. NULL if none. */
static const char *unsupported_kind(const char *name, const char *rest)
{
    if (*rest == ':' && text_equals(name, "mem"))
        return "breakpoints";
    if (*rest == ':' && strspn(rest + 1, MODIFIER_LETTERS) < strcspn(rest + 1, PUNCTUATION))
        return "tracepoints";
    if (*rest == '/')
        return "events of a named PMU";
    if (text_ends_with(name, "_time"))
        return "timer events";
    return strpbrk(name, "._") ? "vendor events" : NULL;
}

static struct error *unknown_event(const char *name, const char *rest)
{
    struct nearest nearest = {.word = name};
    generic_event_suggest(&nearest);
    const char *kind = unsupported_kind(name, rest);
    struct error *error =
        kind ? error_new("cannot use '%s%.*s': %s are not supported yet", name, (int)strcspn(rest, ",}"), rest, kind)
             : error_new("unknown event '%s'", name);
    if (nearest.best)
        return error_hint(error, "Did you mean '%s'?", nearest.best);
    return error_hint(error, "Use a generic event such as cycles, cpu-clock or LLC-load-misses, or a raw one: rNNN.");
}

static struct error *parse_event(struct parser *parser, size_t leader)
{
    struct event_list *list = parser->list;
    const char *name = take_word(parser);
    const char *start = parser->at - strlen(name);
    if (!*name)
        return syntax_error(parser, start, "expected an event");
    struct event_spec event = {.leader = leader,
                               .group_size = leader == list->events.count,
                               .unit = "",
                               .scale = 1,
                               .first_alike = list->events.count};
    if (!generic_event_find(name, &event.attr))
        return unknown_event(name, parser->at);

    const char *letters = "";
    bool has_terms = *parser->at == '/' && take(parser, '/');
    if (has_terms)
        TRY(parse_terms(parser, &event));
    if ((*parser->at == ':' && take(parser, ':')) || (has_terms && isalpha((unsigned char)*parser->at)))
        TRY(parse_modifiers(parser, &letters));
    modifiers_apply(&event, letters, false);
    if (!event.has_custom_name)
        event.name = arena_copy(&list->arena, start, (size_t)(parser->at - start));
    vec_push(&list->events, event);
    return NULL;
}

static struct error *parse_group(struct parser *parser, const char *name)
{
    struct event_list *list = parser->list;
    size_t leader = list->events.count;
    do
        TRY(parse_event(parser, leader));
    while (take(parser, ','));
    if (!take(parser, '}'))
        return syntax_error(parser, parser->at, "expected ',' or '}'");
    list->events.items[leader].group_size = list->events.count - leader;
    list->events.items[leader].group_name = *name ? name : NULL;

    const char *letters = "";
    if (take(parser, ':'))
        TRY(parse_modifiers(parser, &letters));
    for (size_t i = leader; i < list->events.count; i++)
        modifiers_apply(&list->events.items[i], letters, true);
    return NULL;
}

static struct error *parse_item(struct parser *parser)
{
    const char *start = parser->at;
    const char *name = take_word(parser);
    if (take(parser, '{'))
        return parse_group(parser, name);
    parser->at = start;
    return parse_event(parser, parser->list->events.count);
}

static struct error *parse_list(struct parser *parser)
{
    do
        TRY(parse_item(parser));
    while (take(parser, ','));
    return *parser->at ? syntax_error(parser, parser->at, "expected ',' or the end") : NULL;
}

struct error *event_list_parse(struct event_list *list, const char *text)
{
    size_t count = list->events.count;
    struct error *error = parse_list(&(struct parser){text, text, list});
    if (error)
        list->events.count = count;
    return error;
}

void event_list_restrict_to_user(struct event_list *list, size_t index)
{
    struct event_spec *event = &list->events.items[index];
    event->attr.exclude_kernel = event->attr.exclude_hv = 1;
    event->name = arena_printf(&list->arena, "%s%su", event->name, strpbrk(event->name, ":/") ? "" : ":");
}

void event_list_free(struct event_list *list)
{
    vec_free(&list->events);
    arena_free(&list->arena);
}
