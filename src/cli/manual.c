#include "cli/manual.h"

#include <ctype.h>
#include <time.h>

#include "base/file.h"
#include "base/text.h"
#include "cli/commands.h"
#include "cli/help.h"
#include "cli/program.h"

enum {
    SOURCE_LINE_WIDTH = 60
};

static const char *const variables[][2] = {
    {"PERF_PAGER, PAGER", "The pager for long output on a terminal (default: less). An empty one, or cat, means none."},
    {"NO_COLOR", "Unless it is empty, turns colour off."},
    {"PERF_CONFIG", "The only configuration file to read, in place of /etc/perfconfig and ~/.perfconfig."},
    {"PERF_BUILDID_DIR", "The cache of binaries, unless --buildid-dir names it."},
    {"DEBUGINFOD_URLS", "The servers to ask for debug information that this machine lacks."},
};

/* Left alone, these would become typographic characters, which no shell takes. */
static void write_character(char character, struct output *out)
{
    static const char *const escapes[] = {['-'] = "\\-",   ['\\'] = "\\e",  ['\''] = "\\(aq", ['`'] = "\\(ga",
                                          ['"'] = "\\(dq", ['^'] = "\\(ha", ['~'] = "\\(ti"};
    unsigned char index = (unsigned char)character;
    if (index < ARRAY_SIZE(escapes) && escapes[index])
        output_text(out, escapes[index]);
    else
        output_char(out, character);
}

static void write_in_font(char font, const char *text, struct output *out)
{
    output_printf(out, "\\f%c", font);
    for (; *text; text++)
        write_character(*text, out);
    output_text(out, "\\fR");
}

/* The words of the text, to be filled. */
static void write_words(const char *text, struct output *out)
{
    size_t line_start = out->size;
    while (*(text += strspn(text, " \n"))) {
        if (out->size > line_start + SOURCE_LINE_WIDTH) {
            output_char(out, '\n');
            line_start = out->size;
        }
        output_text(out, out->size > line_start ? " " : *text == '.' ? "\\&" : "");
        for (size_t length = strcspn(text, " \n"); length; length--)
            write_character(*text++, out);
    }
    output_char(out, '\n');
}

/* A line that ends a sentence ends a paragraph. */
static void write_paragraphs(const char *text, struct output *out)
{
    AUTO_FREE char *copy = xstrdup(text);
    char *paragraph = copy;
    for (char *end; (end = strstr(paragraph, ".\n")) && end[2]; paragraph = end + 2) {
        end[1] = 0;
        write_words(paragraph, out);
        output_text(out, ".PP\n");
    }
    write_words(paragraph, out);
}

static void write_item(const char *name, const char *value, const char *text, struct output *out)
{
    output_text(out, ".TP\n");
    write_in_font('B', name, out);
    if (*value)
        write_in_font('I', value, out);
    output_char(out, '\n');
    write_words(text, out);
}

static void write_option(const struct option_spec *spec, struct output *out)
{
    CLEANUP(output_free) struct output name = {0};
    CLEANUP(output_free) struct output value = {0};
    help_spell_option(spec, &name);
    help_spell_value(spec, &value);
    write_item(output_string(&name), output_string(&value), spec->help ? spec->help : "", out);
}

static void write_options(const struct command *command, struct output *out)
{
    output_text(out, ".SH OPTIONS\n");
    foreach_option (group, spec, command) {
        if (spec->kind != OPTION_LACKING)
            write_option(spec, out);
    }
    write_option(&help_option, out);
    CLEANUP(output_free) struct output lacking = {0};
    help_list_lacking(command, &lacking);
    if (lacking.size) {
        output_text(out, ".SS Options of perf that sear lacks, and refuses\n");
        write_words(output_string(&lacking), out);
    }
}

static void write_synopsis(const struct command *command, struct output *out)
{
    AUTO_FREE char *name = xasprintf("sear%s%s", command_gap(command), command->name);
    AUTO_FREE char *forms = xstrdup(command->usage);
    output_text(out, ".SH SYNOPSIS\n");
    for (char *rest = forms; rest;) {
        write_in_font('B', name, out);
        output_char(out, '\n');
        const char *form = strsep(&rest, "\n");
        if (*form)
            write_words(form, out);
        output_text(out, rest ? ".br\n" : "");
    }
}

/* SOURCE_DATE_EPOCH makes a package reproducible. */
static void write_title(const char *page, struct output *out)
{
    const char *fixed = getenv("SOURCE_DATE_EPOCH");
    uint64_t seconds;
    time_t now = fixed && text_to_u64(fixed, &seconds) ? (time_t)seconds : time(NULL);
    struct tm day = {0};
    gmtime_r(&now, &day);
    char date[sizeof "YYYY-MM-DD"] = "";
    strftime(date, sizeof date, "%F", &day);
    output_text(out, ".TH ");
    for (; *page; page++)
        write_character((char)toupper(*page), out);
    output_printf(out, " 1 %s \"sear " SEAR_VERSION "\" \"sear manual\"\n.nh\n.ad l\n", date);
}

static void write_overview(struct output *out)
{
    output_text(out, ".SH COMMANDS\n");
    for (const struct command *const *command = all_commands; *command; command++) {
        AUTO_FREE char *page = xasprintf("sear-%s", (*command)->name);
        write_item(page, "(1)", (*command)->summary, out);
    }
    output_text(out, ".SH IN PLACE OF PERF\n");
    write_words("Called through a link named perf, sear serves the tools that drive perf. No such link is installed. "
                "Make one in a folder that comes early on your PATH:",
                out);
    output_text(out, ".PP\n.RS\n");
    write_words("ln -s \"$(command -v sear)\" ~/.local/bin/perf", out);
    output_text(out, ".RE\n.SH ENVIRONMENT\n");
    for (size_t i = 0; i < ARRAY_SIZE(variables); i++)
        write_item(variables[i][0], "", variables[i][1], out);
}

static void compose_page(const struct command *command, const char *page, struct output *out)
{
    write_title(page, out);
    output_text(out, ".SH NAME\n");
    AUTO_FREE char *name = xasprintf("%s - %s", page, command->summary);
    write_words(name, out);
    write_synopsis(command, out);
    if (command->description) {
        output_text(out, ".SH DESCRIPTION\n");
        write_paragraphs(command->description, out);
    }
    write_options(command, out);
    if (command == &program)
        write_overview(out);
    output_printf(out, ".SH SEE ALSO\n.BR %s (1)\n.PP\n", command == &program ? "perf" : "sear");
    write_words("The longer manual starts at share/doc/sear/README.md, under the prefix of the installation.", out);
}

static struct error *write_page(const struct command *command, const char *folder)
{
    AUTO_FREE char *page = xasprintf("sear%s%s", *command->name ? "-" : "", command->name);
    CLEANUP(output_free) struct output text = {0};
    compose_page(command, page, &text);
    AUTO_FREE char *path = xasprintf("%s/%s.1", folder, page);
    CLEANUP(new_file_discard) struct new_file file = {0};
    TRY(new_file_open(&file, path, 0666));
    int failure = file_write_all(file.fd, text.data, text.size);
    return failure ? error_system(failure, "cannot write '%s'", path) : new_file_commit(&file);
}

struct error *manual_write(const char *folder)
{
    TRY(file_make_directories(folder, 0777));
    for (const struct command *const *command = all_commands; *command; command++)
        TRY(write_page(*command, folder));
    return write_page(&program, folder);
}
