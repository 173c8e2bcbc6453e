#include "cli/completion.h"

#include "base/arena.h"
#include "base/text.h"
#include "cli/commands.h"
#include "cli/completion_values.h"
#include "cli/console.h"
#include "cli/help.h"
#include "cli/program.h"

/* The words of a line without their quoting. The last one is under the cursor, and may be empty. */
struct typed_line {
    VEC(const char *) words;
    char open_quote;
    struct arena arena;
};

static void typed_line_free(struct typed_line *line)
{
    vec_free(&line->words);
    arena_free(&line->arena);
}

/* Returns where the word ends. */
static const char *read_word(const char *text, char *quote, struct output *word)
{
    for (; *text && (*quote || !strchr(" \t\n", *text)); text++) {
        bool escapes = *text == '\\' && (!*quote || (*quote == '"' && strchr("\\\"$`", text[1])));
        if (escapes && text[1])
            output_char(word, *++text);
        else if (*text == *quote)
            *quote = 0;
        else if (!*quote && strchr("'\"", *text))
            *quote = *text;
        else if (!escapes)
            output_char(word, *text);
    }
    return text;
}

static void split_line(const char *text, struct typed_line *line)
{
    do {
        CLEANUP(output_free) struct output word = {0};
        text = read_word(text + strspn(text, " \t\n"), &line->open_quote, &word);
        vec_push(&line->words, arena_printf(&line->arena, "%s", output_string(&word)));
    } while (*text);
}

/* How the words before the cursor leave the parser. */
struct position {
    const struct option_spec *awaited; /* the option whose value may come next */
    bool options_ended;
    size_t workload_size; /* the words so far of a command that sear is to run */
};

/* The option in the word that takes a value, or NULL. *attached is that value if the word holds it. */
static const struct option_spec *find_taker(const struct command *command, const char *word, const char **attached)
{
    *attached = NULL;
    if (word[1] == '-') {
        size_t length = strcspn(word, "=");
        AUTO_FREE char *name = xstrndup(word + 2, length - 2);
        const struct option_spec *spec = option_of_name(command, name);
        *attached = word[length] ? word + length + 1 : NULL;
        return spec && spec->value ? spec : NULL;
    }
    while (*++word) {
        const struct option_spec *spec = option_of_letter(command, *word);
        *attached = word[1] ? word + 1 : NULL;
        if (spec && spec->value)
            return spec;
    }
    return NULL;
}

static void note_value(struct completion *completion, const struct option_spec *spec, const char *value,
                       struct arena *arena)
{
    const char *home = getenv("HOME");
    if (home && text_starts_with(value, "~/"))
        value = arena_printf(arena, "%s%s", home, value + 1);
    if (spec->name && text_equals(spec->name, "input"))
        completion->recording = value;
    else if (spec->name && text_equals(spec->name, "exec"))
        completion->program = value;
}

static bool is_awaited(const struct position *position, const char *word)
{
    return position->awaited && !(position->awaited->traits & OPTION_VALUE_OPTIONAL && *word == '-');
}

static struct error *pass_word(struct completion *completion, struct position *position, const char *word,
                               struct arena *arena)
{
    const struct option_spec *taker = is_awaited(position, word) ? position->awaited : NULL;
    position->awaited = NULL;
    if (taker) {
        note_value(completion, taker, word, arena);
    } else if (!position->options_ended && text_equals(word, "--")) {
        position->options_ended = true;
    } else if (!position->options_ended && *word == '-') {
        const char *attached;
        taker = find_taker(completion->command, word, &attached);
        if (taker && attached)
            note_value(completion, taker, attached, arena);
        else if (taker && !(taker->traits & OPTION_VALUE_ATTACHED))
            position->awaited = taker;
    } else if (completion->command == &program) {
        *position = (struct position){0};
        return command_find(word, &completion->command);
    } else if (position->options_ended || completion->command->stops_at_first_operand) {
        position->options_ended = true;
        position->workload_size++;
    }
    return NULL;
}

static void offer_option(struct completion *completion, const struct option_spec *spec)
{
    AUTO_FREE char *plain = spec->name ? xasprintf("--%s", spec->name) : xasprintf("-%c", spec->letter);
    completion_offer(completion, plain, spec->help);
    bool is_often_negated = spec->kind == OPTION_SWITCH || spec->kind == OPTION_FLAG || spec->traits & OPTION_NEGATABLE;
    if (is_often_negated && spec->name && !text_starts_with(spec->name, "no-") &&
        text_starts_with(completion->stem, "--no")) {
        AUTO_FREE char *negated = xasprintf("--no-%s", spec->name);
        completion_offer(completion, negated, NULL);
    }
}

static void complete_option(struct completion *completion)
{
    const char *attached;
    const struct option_spec *taker = find_taker(completion->command, completion->word, &attached);
    if (taker && attached) {
        completion->stem = attached;
        completion_offer_values(completion, taker);
        return;
    }
    foreach_option (group, spec, completion->command) {
        if (spec->kind != OPTION_LACKING)
            offer_option(completion, spec);
    }
    completion_offer(completion, "--help", help_option.help);
}

static void complete_word(struct completion *completion, const struct position *position)
{
    const struct command *command = completion->command;
    bool runs_workload = command->stops_at_first_operand || (position->options_ended && strstr(command->usage, "-- "));
    if (is_awaited(position, completion->word))
        completion_offer_values(completion, position->awaited);
    else if (!position->options_ended && *completion->word == '-')
        complete_option(completion);
    else if (runs_workload && command != &program)
        completion->kind = position->workload_size ? "files" : "programs";
    else
        completion_offer_values(completion, &command->operand);
}

static struct error *complete(struct completion *completion, struct typed_line *line)
{
    struct position position = {0};
    for (size_t i = 1; i + 1 < line->words.count; i++)
        TRY(pass_word(completion, &position, line->words.items[i], &line->arena));
    complete_word(completion, &position);
    return NULL;
}

static void completion_free(struct completion *completion)
{
    output_free(&completion->candidates);
    intern_free(&completion->offered);
}

struct error *completion_print(const char *text)
{
    CLEANUP(typed_line_free) struct typed_line line = {0};
    split_line(text, &line);
    const char *word = *vec_last(&line.words);
    if (strchr(word, '\n'))
        return error_new("a word with a line break cannot be completed");
    CLEANUP(completion_free) struct completion completion = {word, word, "words", .command = &program};
    TRY(complete(&completion, &line));
    CLEANUP(output_free) struct output out = console_output();
    output_printf(&out, "%s\n%.1s\n%.*s\n%s\n%s", completion.kind, &line.open_quote, (int)(completion.stem - word),
                  word, completion.stem, output_string(&completion.candidates));
    return output_flush(&out);
}
