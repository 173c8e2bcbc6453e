#include "events/probe/names.h"

#include <ctype.h>
#include <fnmatch.h>

#include "base/output.h"
#include "base/text.h"

#define ANONYMOUS "(anonymous namespace)::"
#define OPERATOR "operator"

static bool is_word_character(char character)
{
    return isalnum((unsigned char)character) || character == '_';
}

size_t operator_length(const char *text)
{
    size_t length = strlen(OPERATOR);
    if (!text_starts_with(text, OPERATOR) || is_word_character(text[length]))
        return 0;
    if (text_starts_with(text + length, "()"))
        return length + 2;
    if (text[length] == ' ')
        return length + strcspn(text + length, "(");
    size_t signs = strspn(text + length, "<>=+-*/%&|^~![],");
    return length + signs - (signs && text_starts_with(text + length + signs - 1, "%return"));
}

/* Past the bracket that closes the one at the start. */
static const char *skip_brackets(const char *text)
{
    size_t depth = 0;
    do {
        depth += strchr("(<[{", *text) != NULL;
        depth -= strchr(")>]}", *text) != NULL;
    } while (*++text && depth);
    return text;
}

/* Passes over the brackets that open here, and keeps those that belong to the name. NULL at the parameters. */
static const char *take_brackets(const char *at, bool keeps_templates, struct output *out)
{
    const char *end = skip_brackets(at);
    bool is_go_receiver = *at == '(' && *end == '.', is_const_scope = text_starts_with(end, " const::");
    if (*at == '(' && !is_go_receiver && !text_starts_with(end, "::") && !is_const_scope && (out->size || !*end))
        return NULL;
    if (is_go_receiver || *at == '{' || (*at == '<' && keeps_templates))
        output_bytes(out, at, (size_t)(end - at));
    return end + (is_const_scope ? strlen(" const") : 0);
}

static char *cut_clone_suffix(char *name)
{
    static const char *const suffixes[] = {".constprop", ".isra", ".lto_priv", ".llvm.", ".__uniq.", ".cold", ".part."};
    for (size_t i = 0; i < ARRAY_SIZE(suffixes); i++) {
        char *suffix = strstr(name, suffixes[i]);
        if (suffix)
            *suffix = 0;
    }
    return name;
}

/* Without the return type and the parameters. */
static char *shorten(const char *name, bool keeps_templates)
{
    CLEANUP(output_free) struct output out = {0};
    for (const char *at = name; at && *at && *at != '@';) {
        size_t length = at == name || !is_word_character(at[-1]) ? operator_length(at) : 0;
        if (length) {
            output_bytes(&out, at, length);
            at += length + text_starts_with(at + length, " <");
        } else if (text_starts_with(at, ANONYMOUS)) {
            at += strlen(ANONYMOUS);
        } else if (strchr("(<[{", *at)) {
            at = take_brackets(at, keeps_templates, &out);
        } else if (*at == ' ') {
            out.size = 0;
            at++;
        } else {
            output_char(&out, *at++);
        }
    }
    return cut_clone_suffix(xstrdup(output_string(&out)));
}

static const char *word_for_sign(char sign)
{
    static const char signs[] = "<>=+-*/%&|^~![(,";
    static const char *const words[] = {"less", "greater", "equal", "plus",  "minus", "star",  "slash", "percent",
                                        "and",  "or",      "xor",   "tilde", "not",   "index", "call",  "comma"};
    const char *found = strchr(signs, sign);
    return found ? words[found - signs] : NULL;
}

char *function_name_in_words(const char *name)
{
    AUTO_FREE char *plain = shorten(name, false);
    CLEANUP(output_free) struct output out = {0};
    const char *signs = strstr(plain, OPERATOR);
    for (const char *at = plain; *at; at++) {
        const char *word = signs && at > signs ? word_for_sign(*at) : *at == '~' ? "destroy" : NULL;
        if (word)
            output_printf(&out, " %s ", word);
        else
            output_char(&out, *at);
    }
    return xstrdup(output_string(&out));
}

bool function_is_fragment(const char *name)
{
    return text_ends_with(name, ".cold") || strstr(name, ".cold]") || strstr(name, ".cold.") || strstr(name, ".part.");
}

static bool equal_but_for_blanks(const char *a, const char *b, const char *b_end)
{
    for (;; a++, b++) {
        a += strspn(a, " ");
        b += strspn(b, " ");
        if (!*a || b >= b_end || *a != *b)
            return !*a && b >= b_end;
    }
}

/* A star among parameters is a pointer, not a wildcard. */
static bool signature_matches(const char *pattern, const char *name)
{
    const char *end = strstr(name, " [clone ");
    end = end ? end : strchrnul(name, '@');
    for (const char *start = name; start; start = strchr(start + 1, ' '))
        if (equal_but_for_blanks(pattern, start, end))
            return true;
    return false;
}

static bool stem_matches(const char *pattern, const char *name, bool keeps_templates)
{
    AUTO_FREE char *stem = shorten(name, keeps_templates);
    return equal_but_for_blanks(pattern, stem, stem + strlen(stem)) ||
           (is_glob(pattern) && fnmatch(pattern, stem, 0) == 0);
}

bool function_name_matches(const char *pattern, const char *name)
{
    if (text_equals(pattern, name))
        return true;
    if (!*name || function_is_fragment(name))
        return false;
    if (!name[strcspn(name, "(<[.@")])
        return fnmatch(pattern, name, 0) == 0;
    if (strchr(pattern, '(') && signature_matches(pattern, name))
        return true;
    return stem_matches(pattern, name, false) || (strchr(pattern, '<') && stem_matches(pattern, name, true));
}

bool is_glob(const char *text)
{
    const char *wildcard = strpbrk(text, "*?[");
    const char *word = strstr(text, OPERATOR);
    return wildcard && !strchr(text, '(') && !(word && operator_length(word) > strlen(OPERATOR) && wildcard > word);
}

bool is_tracefs_name(const char *name)
{
    const char *end = name;
    while (is_word_character(*end))
        end++;
    return end > name && !*end && !isdigit((unsigned char)*name);
}

char *tracefs_name_from(const char *text, size_t limit)
{
    CLEANUP(output_free) struct output out = {0};
    if (isdigit((unsigned char)*text))
        output_char(&out, '_');
    for (const char *at = text; *at; at++) {
        if (!is_word_character(*at))
            continue;
        if (out.size && !is_word_character(at[-1]))
            output_char(&out, '_');
        output_char(&out, *at);
    }
    return xstrndup(out.size ? output_string(&out) : "_", limit);
}

bool is_marker_name(const char *name)
{
    const char *colon = strchr(name, ':');
    bool has_marker_name = colon && colon[1] != ':' && (colon[1] < '0' || colon[1] > '9') && !strchr(name, '=');
    return *name == '%' || (text_starts_with(name, MARKER_PREFIX) && has_marker_name);
}
