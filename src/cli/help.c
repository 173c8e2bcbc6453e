#include "cli/help.h"

#include "cli/commands.h"
#include "cli/console.h"
#include "cli/pager.h"
#include "cli/program.h"

enum {
    HELP_COLUMN = 30,
    LINE_WIDTH = 80
};

/* Fills lines from `column` on, where the output already stands. Newlines in the text stay. */
static void print_wrapped(struct output *out, const char *text, size_t column)
{
    size_t at = column;
    while (*text) {
        size_t blanks = strspn(text, " "), length = blanks + strcspn(text + blanks, " \n");
        if (*text == '\n' || (at > column && at + length > LINE_WIDTH)) {
            output_char(out, '\n');
            output_repeat(out, ' ', (long)column);
            at = column;
            text += *text == '\n' ? 1 : blanks;
            continue;
        }
        output_bytes(out, text, length);
        at += length;
        text += length;
    }
    output_char(out, '\n');
}

const struct option_spec help_option = {'h', "help", OPTION_FLAG, .help = "print this help"};

void help_spell_option(const struct option_spec *spec, struct output *out)
{
    if (spec->letter)
        output_printf(out, "-%c%s", spec->letter, spec->name ? ", " : "");
    if (spec->name)
        output_printf(out, "--%s%s", spec->kind == OPTION_SWITCH && spec->name[0] != 'n' ? "[no-]" : "", spec->name);
}

void help_spell_value(const struct option_spec *spec, struct output *out)
{
    if (spec->value && spec->traits & OPTION_VALUE_ATTACHED)
        output_printf(out, "[%s%s]", spec->name ? "=" : "", spec->value);
    else if (spec->value)
        output_printf(out, spec->traits & OPTION_VALUE_OPTIONAL ? " [%s]" : " %s", spec->value);
}

static void print_option(struct output *out, const struct option_spec *spec)
{
    CLEANUP(output_free) struct output label = {0};
    output_text(&label, spec->letter ? "  " : "      ");
    help_spell_option(spec, &label);
    help_spell_value(spec, &label);
    output_text(out, output_string(&label));
    if (label.size + 2 > HELP_COLUMN) {
        output_char(out, '\n');
        label.size = 0;
    }
    output_repeat(out, ' ', HELP_COLUMN - (long)label.size);
    print_wrapped(out, spec->help ? spec->help : "", HELP_COLUMN);
}

void help_list_lacking(const struct command *command, struct output *list)
{
    foreach_option (group, spec, command) {
        if (spec->kind != OPTION_LACKING)
            continue;
        output_text(list, list->size ? " " : "");
        if (spec->letter)
            output_printf(list, "-%c%s", spec->letter, spec->name ? "/" : "");
        if (spec->name)
            output_printf(list, "--%s", spec->name);
    }
}

static void print_lacking(const struct command *command, struct output *out)
{
    CLEANUP(output_free) struct output list = {0};
    help_list_lacking(command, &list);
    if (list.size) {
        output_text(out, "\nOptions of perf's that sear lacks, and refuses:\n  ");
        print_wrapped(out, output_string(&list), 2);
    }
}

static void print_command(const struct command *command, struct output *out)
{
    output_printf(out, "sear%s%s: %s\n\n", command_gap(command), command->name, command->summary);
    const char *form = command->usage;
    do {
        int length = (int)strcspn(form, "\n");
        output_printf(out, "%s sear%s%s %.*s\n", form == command->usage ? "Usage:" : "      ", command_gap(command),
                      command->name, length, form);
        form += length + (form[length] == '\n');
    } while (*form);
    if (command->description) {
        output_char(out, '\n');
        print_wrapped(out, command->description, 0);
    }
    output_text(out, "\nOptions:\n");
    foreach_option (group, spec, command) {
        if (spec->kind != OPTION_LACKING)
            print_option(out, spec);
    }
    print_option(out, &help_option);
    print_lacking(command, out);
}

static void print_overview(struct output *out)
{
    output_printf(out, "sear: %s\n\nUsage: sear %s\n\nCommands:\n", program.summary, program.usage);
    for (const struct command *const *command = all_commands; *command; command++)
        output_printf(out, "  %-15s%s\n", (*command)->name, (*command)->summary);
    output_text(out, "\nFor a first flame graph: sear flame -- ./program\n"
                     "For a command's options: sear help COMMAND\n"
                     "For those before the command: sear help sear\n");
}

struct error *help_show(const struct command *command)
{
    CLEANUP(output_free) struct output out = console_output();
    pager_start(&out);
    if (command)
        print_command(command, &out);
    else
        print_overview(&out);
    return output_flush(&out);
}

void help_exit(const struct command *command)
{
    exit(console_conclude(pager_finish(help_show(command)), EXIT_SUCCESS));
}
