#include "base/ini.h"

#include <ctype.h>
#include <strings.h>

#include "base/output.h"
#include "base/text.h"

#define BYTE_ORDER_MARK "\xef\xbb\xbf"
#define NO_BREAK_SPACE "\xc2\xa0"
#define LINE_BREAKS "\r\n"
#define NAME_CHARACTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789-_"

/* What may follow a backslash, and what each stands for. */
#define ESCAPES "\"\\ntb"
#define ESCAPED "\"\\\n\t\b"

struct parser {
    struct ini ini;
    const char *text, *at;
    unsigned line;
    const char *section; /* NULL before the first heading, and after a faulty one */
};

static bool accept(struct parser *parser, const char *word)
{
    bool found = text_starts_with(parser->at, word);
    if (found)
        parser->at += strlen(word);
    return found;
}

static bool accept_line_break(struct parser *parser)
{
    bool found = accept(parser, "\r\n") || accept(parser, "\n") || accept(parser, "\r");
    parser->line += found;
    return found;
}

/* No-break spaces come with text that is pasted from a web page, and byte-order marks with files that are joined. */
static bool skip_blanks(struct parser *parser)
{
    const char *start = parser->at;
    while (accept(parser, " ") || accept(parser, "\t") || accept(parser, "\f") || accept(parser, NO_BREAK_SPACE) ||
           accept(parser, BYTE_ORDER_MARK))
        continue;
    return parser->at != start;
}

static bool at_line_end(const struct parser *parser)
{
    return strchr(LINE_BREAKS, *parser->at);
}

static bool at_comment_or_line_end(const struct parser *parser)
{
    return strchr("#;" LINE_BREAKS, *parser->at);
}

static const char *read_name(struct parser *parser, const char *characters)
{
    size_t length = strspn(parser->at, characters);
    char *name = text_lowered(arena_copy(&parser->ini.arena, parser->at, length));
    parser->at += length;
    skip_blanks(parser);
    return name;
}

/* This and the other readers give NULL, or what is wrong. */
static const char *read_heading(struct parser *parser)
{
    parser->section = NULL;
    skip_blanks(parser);
    const char *name = read_name(parser, NAME_CHARACTERS ".");
    if (!*name)
        return "the section has no name";
    if (accept(parser, "\"")) {
        int length = (int)strcspn(parser->at, "\"" LINE_BREAKS);
        name = arena_printf(&parser->ini.arena, "%s.%.*s", name, length, parser->at);
        parser->at += length;
        accept(parser, "\"");
        skip_blanks(parser);
    }
    if (!accept(parser, "]"))
        return "']' must follow the name of the section";
    parser->section = name;
    vec_push(&parser->ini.sections, (struct ini_section){.name = name});
    return NULL;
}

static const char *read_escape(struct parser *parser, struct output *value)
{
    if (accept_line_break(parser) || !*parser->at)
        return NULL;
    const char *escapes = ESCAPES;
    const char *escape = strchr(escapes, *parser->at++);
    if (!escape)
        return "a backslash in a value must be doubled";
    output_char(value, ESCAPED[escape - escapes]);
    return NULL;
}

/* Outside quotes, a run of blanks counts as one, and as none at either end. */
static const char *read_value(struct parser *parser, struct ini_variable *variable)
{
    CLEANUP(output_free) struct output value = {0};
    variable->value_start = variable->value_end = (size_t)(parser->at - parser->text);
    bool quoted = false, blank_due = false;
    while (quoted ? !at_line_end(parser) : !at_comment_or_line_end(parser)) {
        if (!quoted && skip_blanks(parser)) {
            blank_due = value.size > 0;
            continue;
        }
        if (blank_due) {
            output_char(&value, ' ');
            blank_due = false;
        }
        const char *fault = NULL;
        if (accept(parser, "\""))
            quoted = !quoted;
        else if (accept(parser, "\\"))
            fault = read_escape(parser, &value);
        else
            output_char(&value, *parser->at++);
        if (fault)
            return fault;
        variable->value_end = (size_t)(parser->at - parser->text);
    }
    variable->value = arena_strdup(&parser->ini.arena, output_string(&value));
    return quoted ? "a quote is not closed" : NULL;
}

static const char *read_variable(struct parser *parser)
{
    struct ini_variable variable = {.line = parser->line};
    const char *name = read_name(parser, NAME_CHARACTERS ".");
    if (!isalpha(*name) || !accept(parser, "="))
        return "it is neither NAME = VALUE nor [SECTION]";
    skip_blanks(parser);
    const char *fault = read_value(parser, &variable);
    if (fault)
        return fault;
    if (!parser->section)
        return "it is under no [SECTION]";
    if (strchr(name, '.'))
        return "the part of a name before the dot belongs in a [SECTION] line";
    variable.name = arena_printf(&parser->ini.arena, "%s.%s", parser->section, name);
    vec_push(&parser->ini.variables, variable);
    return NULL;
}

static void read_line(struct parser *parser)
{
    skip_blanks(parser);
    const char *start = parser->at;
    struct ini_fault fault = {.line = parser->line};
    bool has_content = !at_comment_or_line_end(parser);
    if (accept(parser, "["))
        fault.reason = read_heading(parser);
    skip_blanks(parser);
    if (!fault.reason && !at_comment_or_line_end(parser))
        fault.reason = read_variable(parser);
    parser->at += strcspn(parser->at, LINE_BREAKS);

    if (fault.reason) {
        fault.text = arena_copy(&parser->ini.arena, start, strcspn(start, LINE_BREAKS));
        vec_push(&parser->ini.faults, fault);
    } else if (has_content) {
        vec_last(&parser->ini.sections)->end = (size_t)(parser->at - parser->text);
    }
}

struct ini ini_parse(const char *text)
{
    struct parser parser = {.text = text, .at = text, .line = 1};
    do
        read_line(&parser);
    while (accept_line_break(&parser));
    return parser.ini;
}

void ini_free(struct ini *ini)
{
    vec_free(&ini->variables);
    vec_free(&ini->sections);
    vec_free(&ini->faults);
    arena_free(&ini->arena);
}

bool ini_is_name(const char *name)
{
    const char *dot = strrchr(name, '.');
    return dot && name[0] != '.' && isalpha((unsigned char)dot[1]) && !name[strspn(name, NAME_CHARACTERS ".")];
}

static void write_value(struct output *out, const char *value)
{
    const char *escaped = ESCAPED;
    bool quoted = !*value || value[0] == ' ' || text_ends_with(value, " ") || strstr(value, "  ") ||
                  strpbrk(value, "#;\f") || strstr(value, NO_BREAK_SPACE) || strstr(value, BYTE_ORDER_MARK);
    output_repeat(out, '"', quoted);
    for (; *value; value++) {
        const char *special = strchr(escaped, *value);
        if (special)
            output_printf(out, "\\%c", ESCAPES[special - escaped]);
        else
            output_char(out, *value);
    }
    output_repeat(out, '"', quoted);
}

/* Writes the text up to where the value of a new variable belongs, and gives the rest. */
static const char *write_new_name(struct output *out, const struct ini *ini, const char *text, const char *name)
{
    const char *line_break = strstr(text, "\r\n") ? "\r\n" : "\n";
    const char *dot = strrchr(name, '.');
    AUTO_FREE char *section_name = xstrndup(name, (size_t)(dot - name));
    size_t end = 0;
    vec_foreach (section, &ini->sections)
        if (strcasecmp(section->name, section_name) == 0)
            end = section->end;

    const char *rest = end && text[end] ? text + end : line_break;
    output_bytes(out, text, end ? end : strlen(text));
    /* A backslash that ends the file would join the new line to its own. */
    if (text_ends_with(output_string(out), "\\"))
        output_text(out, line_break);
    if (!end) {
        bool at_line_start = !*text || strchr(LINE_BREAKS, text[strlen(text) - 1]);
        bool is_continued = text_ends_with(output_string(out), "\\\n") || text_ends_with(output_string(out), "\\\r\n");
        output_printf(out, "%s[%s]", at_line_start && !is_continued ? "" : line_break, section_name);
    }
    output_printf(out, "%s\t%s = ", line_break, dot + 1);
    return rest;
}

char *ini_set(const char *text, const char *name, const char *value)
{
    CLEANUP(ini_free) struct ini ini = ini_parse(text);
    const struct ini_variable *in_force = NULL;
    vec_foreach (variable, &ini.variables)
        if (strcasecmp(variable->name, name) == 0)
            in_force = variable;

    CLEANUP(output_free) struct output out = {0};
    if (in_force)
        output_bytes(&out, text, in_force->value_start);
    const char *rest = in_force ? text + in_force->value_end : write_new_name(&out, &ini, text, name);
    write_value(&out, value);
    output_text(&out, rest);
    return xstrdup(output_string(&out));
}
