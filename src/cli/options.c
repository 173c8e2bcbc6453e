#include "cli/options.h"

#include "base/text.h"
#include "cli/help.h"

struct parser {
    const struct command *command;
    char *settings;
    char **next; /* the words not yet read, ended by NULL */
};

struct match {
    const struct option_spec *spec;
    size_t group_offset;
    bool negated;
};

static char *spelling(const struct match *match)
{
    const char *name = match->spec->name;
    if (!name)
        return xasprintf("-%c", match->spec->letter);
    if (!match->negated)
        return xasprintf("--%s", name);
    return text_starts_with(name, "no-") ? xasprintf("--%s", name + 3) : xasprintf("--no-%s", name);
}

static bool is_negatable(const struct option_spec *spec)
{
    if (spec->kind == OPTION_CUSTOM)
        return spec->traits & OPTION_NEGATABLE;
    return spec->kind != OPTION_LACKING || !spec->value;
}

static struct error *store(const struct parser *parser, const struct match *match, const char *value)
{
    const struct option_spec *spec = match->spec;
    void *field = parser->settings + match->group_offset + spec->offset;
    switch (spec->kind) {
    case OPTION_FLAG:
        *(bool *)field = !match->negated;
        return NULL;
    case OPTION_SWITCH:
        *(enum choice *)field = match->negated ? CHOICE_NO : CHOICE_YES;
        return NULL;
    case OPTION_COUNT:
        *(int *)field = match->negated ? 0 : *(int *)field + 1;
        return NULL;
    case OPTION_STRING:
        *(const char **)field = value || match->negated ? value : "";
        return NULL;
    case OPTION_NUMBER:
        *(uint64_t *)field = 0;
        if (value && !text_to_u64(value, field)) {
            AUTO_FREE char *name = spelling(match);
            return error_new("%s needs a whole number, and '%s' is none", name, value);
        }
        return NULL;
    default:
        return spec->parse(field, &(struct option_use){spec, value, match->negated});
    }
}

static struct error *refuse_lacking(const struct parser *parser, const struct match *match)
{
    AUTO_FREE char *name = spelling(match);
    char letter[sizeof " (-x)"] = "";
    if (match->spec->name && match->spec->letter && !match->negated)
        memcpy(letter, (char[]){' ', '(', '-', match->spec->letter, ')', 0}, sizeof letter);
    struct error *error = error_new("sear%s%s does not support perf's %s%s", command_gap(parser->command),
                                    parser->command->name, name, letter);
    return match->spec->help ? error_hint(error, "%s", match->spec->help) : error;
}

/* `attached` is the value that was part of the option's own word, or NULL. */
static struct error *apply(struct parser *parser, const struct match *match, const char *attached)
{
    const struct option_spec *spec = match->spec;
    if (spec->kind == OPTION_LACKING)
        return refuse_lacking(parser, match);
    AUTO_FREE char *name = spelling(match);
    if (!spec->value || match->negated)
        return attached ? error_new("%s takes no value", name) : store(parser, match, NULL);
    if (attached || spec->traits & OPTION_VALUE_ATTACHED)
        return store(parser, match, attached);
    if (spec->traits & OPTION_VALUE_OPTIONAL)
        return store(parser, match, *parser->next && **parser->next != '-' ? *parser->next++ : NULL);
    if (!*parser->next)
        return error_new("%s needs a value: %s %s", name, name, spec->value);
    return store(parser, match, *parser->next++);
}

static struct error *unknown_option(const struct command *command, const char *dashes, const char *word,
                                    const char *long_word)
{
    struct nearest nearest = {.word = long_word};
    foreach_option (group, spec, command) {
        if (spec->name && spec->kind != OPTION_LACKING)
            nearest_consider(&nearest, spec->name);
    }
    if (!*command->name && !nearest.best)
        return error_hint(error_new("%s%s is not an option of sear itself", dashes, word),
                          "Put the command first: sear COMMAND [OPTIONS]");
    struct error *error = error_new("sear%s%s has no option %s%s", command_gap(command), command->name, dashes, word);
    if (nearest.best)
        return error_hint(error, "Did you mean --%s?", nearest.best);
    return error_hint(error, "'sear %s --help' lists its options.", command->name);
}

enum fit {
    FIT_NONE,
    FIT_PREFIX,
    FIT_EXACT
};

static enum fit fit_of(const char *name, const char *word)
{
    if (!*word || !text_starts_with(name, word))
        return FIT_NONE;
    return name[strlen(word)] ? FIT_PREFIX : FIT_EXACT;
}

static enum fit fit_option(const struct option_spec *spec, const char *word, bool *negated)
{
    enum fit plain = fit_of(spec->name, word), opposite = FIT_NONE;
    if (is_negatable(spec) && text_starts_with(spec->name, "no-"))
        opposite = fit_of(spec->name + 3, word);
    else if (is_negatable(spec) && text_starts_with(word, "no-"))
        opposite = fit_of(spec->name, word + 3);
    *negated = opposite > plain;
    enum fit fit = *negated ? opposite : plain;
    return fit == FIT_PREFIX && spec->traits & OPTION_OWN ? FIT_NONE : fit;
}

static struct error *find_long(const struct command *command, const char *word, struct match *found)
{
    struct match exact = {0}, prefixed = {0}, rival = {0};
    foreach_option (group, spec, command) {
        struct match match = {spec, group->offset, false};
        enum fit fit = spec->name ? fit_option(spec, word, &match.negated) : FIT_NONE;
        if (fit == FIT_EXACT && (!exact.spec || (exact.negated && !match.negated)))
            exact = match;
        else if (fit == FIT_PREFIX && !prefixed.spec)
            prefixed = match;
        else if (fit == FIT_PREFIX && !text_equals(prefixed.spec->name, spec->name))
            rival = match;
    }
    if (!exact.spec && rival.spec) {
        AUTO_FREE char *one = spelling(&prefixed);
        AUTO_FREE char *other = spelling(&rival);
        return error_new("--%s is ambiguous: it could be %s or %s", word, one, other);
    }
    *found = exact.spec ? exact : prefixed;
    return found->spec ? NULL : unknown_option(command, "--", word, word);
}

static struct error *parse_long(struct parser *parser, const char *word)
{
    const char *equals = strchr(word, '=');
    AUTO_FREE char *name = xstrndup(word, equals ? (size_t)(equals - word) : strlen(word));
    if (text_equals(name, "help"))
        help_exit(parser->command);
    struct match match = {0};
    TRY(find_long(parser->command, name, &match));
    return match.spec ? apply(parser, &match, equals ? equals + 1 : NULL) : NULL;
}

static struct match find_letter(const struct command *command, char letter)
{
    foreach_option (group, spec, command) {
        if (spec->letter == letter)
            return (struct match){spec, group->offset, false};
    }
    return (struct match){0};
}

const struct option_spec *option_of_letter(const struct command *command, char letter)
{
    return find_letter(command, letter).spec;
}

const struct option_spec *option_of_name(const struct command *command, const char *name)
{
    struct match match = {0};
    error_free(find_long(command, name, &match));
    return match.negated ? NULL : match.spec;
}

/* "-stdio" would otherwise be read as -s with the value "tdio". */
static struct error *check_dashes(const struct command *command, const char *word)
{
    foreach_option (group, spec, command) {
        if (spec->name && strlen(word) > 3 && text_equals(spec->name, word))
            return error_hint(error_new("-%s has only one dash", word), "Did you mean --%s?", word);
    }
    return NULL;
}

static struct error *parse_letters(struct parser *parser, const char *word)
{
    TRY(check_dashes(parser->command, word));
    for (const char *letter = word; *letter; letter++) {
        struct match match = find_letter(parser->command, *letter);
        if (!match.spec && *letter == 'h')
            help_exit(parser->command);
        if (!match.spec)
            return unknown_option(parser->command, "-", (char[]){*letter, 0}, word[1] ? word : "");
        if (match.spec->value)
            return apply(parser, &match, letter[1] ? letter + 1 : NULL);
        TRY(apply(parser, &match, NULL));
    }
    return NULL;
}

struct error *options_parse(const struct command *command, void *settings, struct invocation *call)
{
    char **argv = call->argv;
    struct parser parser = {command, settings, argv + 1};
    int operands = 0;
    bool options_ended = false;
    while (*parser.next) {
        char *word = *parser.next++;
        if (options_ended || word[0] != '-' || !word[1]) {
            argv[operands++] = word;
            options_ended |= command->stops_at_first_operand;
        } else if (text_equals(word, "--")) {
            options_ended = true;
        } else {
            TRY(word[1] == '-' ? parse_long(&parser, word + 2) : parse_letters(&parser, word + 1));
        }
    }
    argv[operands] = NULL;
    call->argc = operands;
    return NULL;
}

struct error *options_limit_operands(const struct invocation *call, int most, const char *hint)
{
    return call->argc > most ? error_hint(error_new("unexpected argument '%s'", call->argv[most]), "%s", hint) : NULL;
}
