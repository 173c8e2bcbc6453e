#include "view/flame/short_name.h"

#define ELLIPSIS "\u2026"

static size_t count_characters(const char *text)
{
    size_t count = 0;
    for (; *text; text++)
        count += (*text & 0xc0) != 0x80;
    return count;
}

/* The bracket that closes the one at the start, or NULL. */
static const char *find_closing(const char *at)
{
    for (long depth = 0; *at; at++) {
        depth += (*at == '<') - (*at == '>' && at[-1] != '-');
        if (!depth)
            return at;
    }
    return NULL;
}

/* A bracket at the start is Rust's "<Type as Trait>", and one after "operator" is its name. */
static void write_without_arguments(struct output *out, const char *name)
{
    const char *operator_name = strstr(name, "operator<");
    for (const char *at = name; *at; at++) {
        output_char(out, *at);
        if (*at != '<' || at == name || (operator_name && at > operator_name))
            continue;
        const char *closing = find_closing(at);
        if (!closing) {
            output_text(out, at + 1);
            return;
        }
        output_text(out, ELLIPSIS ">");
        at = closing;
    }
}

void short_name_write(struct output *out, const char *name, size_t room)
{
    if (count_characters(name) <= room) {
        output_text(out, name);
        return;
    }
    CLEANUP(output_free) struct output collapsed = {0};
    write_without_arguments(&collapsed, name);
    const char *whole = output_string(&collapsed), *rest = whole, *separator;
    size_t size = count_characters(whole);
    while (size + (rest > whole) > room && (separator = strstr(rest, "::"))) {
        for (; rest < separator + 2; rest++)
            size -= (*rest & 0xc0) != 0x80;
    }
    /* Where the end is cut too, the room is better spent on the name. */
    output_text(out, rest > whole && size < room ? ELLIPSIS : "");
    output_text(out, rest);
}
