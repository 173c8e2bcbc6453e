#include "cli/report_page.h"

#include <errno.h>

#include "base/file.h"
#include "base/subprocess.h"
#include "base/text.h"
#include "cli/console.h"
#include "cli/output_file.h"
#include "view/page/page.h"

struct error *report_page_check(struct invocation *unparsed)
{
    const struct command command = {.name = "report --gtk", .groups = report_page_option_groups};
    CLEANUP(report_settings_free) struct report_settings settings = REPORT_SETTINGS_DEFAULT;
    const char *hint = "The page sorts and folds by itself. It takes the options for input, filters and source.";
    TRY(error_hint(options_parse(&command, &settings, unparsed), "%s", hint));
    const struct annotation_style *style = &settings.annotate.style;
    const char *option = style->shows_encoding                         ? "--asm-raw"
                         : style->percent_type != PERCENT_LOCAL_PERIOD ? "--percent-type"
                                                                       : NULL;
    return option ? error_hint(error_new("sear report --gtk has no option %s", option), "%s", hint) : NULL;
}

static const char *variable(const char *name)
{
    const char *value = getenv(name);
    return value && *value ? value : NULL;
}

static struct error *fill_page(struct report_settings *settings, struct page *page)
{
    CLEANUP(profile_closep) struct profile *profile = NULL;
    TRY(input_open(&settings->input, settings->print.is_quiet, &profile));
    struct page_options options = {.source.filter = &settings->filter,
                                   .annotation = settings->annotate.options,
                                   .hides_inlined = settings->inlined == CHOICE_NO,
                                   .hides_unresolved = settings->hide_unresolved};
    options.annotation.without_source |= settings->annotate.style.hides_source;
    CLEANUP(quality_free) struct quality quality = {0};
    return page_from_profile(page, profile, &options, &quality);
}

/* The file stays, since a browser may read it long after it was asked to. Only its owner can read it. */
static struct error *write_page(struct page *page, const char *title, char *path_pattern)
{
    AUTO_CLOSE int fd = mkstemps(path_pattern, strlen(".html"));
    if (fd < 0)
        return error_hint(error_system(errno, "cannot create %s", path_pattern), "Set TMPDIR to another place.");
    CLEANUP(output_free) struct output out = output_to(fd, path_pattern);
    page_write(page, title, &out);
    struct error *error = output_flush(&out);
    if (error)
        unlink(path_pattern);
    return error;
}

/* The command is cut into words at its blanks. The path takes the place of %s, or else comes last. */
static struct error *run_browser(char *command, const char *path)
{
    CLEANUP(arena_free) struct arena arena = {0};
    AUTO_VEC VEC(const char *) words = {0};
    bool has_path = false;
    for (char *rest, *word = strtok_r(command, " ", &rest); word; word = strtok_r(NULL, " ", &rest)) {
        const char *slot = strstr(word, "%s");
        vec_push(&words, slot ? arena_printf(&arena, "%.*s%s%s", (int)(slot - word), word, path, slot + 2) : word);
        has_path |= slot != NULL;
    }
    if (!words.count)
        return error_new("BROWSER names no program");
    if (!has_path)
        vec_push(&words, path);
    vec_push(&words, NULL);
    return subprocess_run(&(struct subprocess){words.items});
}

/* BROWSER is a list with colons, of which the first that works is enough. */
static void open_page(const char *path)
{
    AUTO_FREE char *commands = xasprintf("%s:xdg-open", variable("BROWSER") ? variable("BROWSER") : "");
    for (char *rest, *command = strtok_r(commands, ":", &rest); command; command = strtok_r(NULL, ":", &rest)) {
        CLEANUP(error_freep) struct error *error = run_browser(command, path);
        if (!error)
            return;
        console_say("%s", error->message);
    }
    console_say("open the page by hand, or set BROWSER");
}

struct error *report_page_run(struct report_settings *settings)
{
    CLEANUP(page_freep) struct page *page = page_new();
    TRY(fill_page(settings, page));
    const char *folder = temporary_folder();
    AUTO_FREE char *path = xasprintf("%s%s/sear-XXXXXX.html", folder[0] == '/' ? "" : "./", folder);
    TRY(write_page(page, text_base_name(input_path(&settings->input)), path));
    console_end_progress();

    CLEANUP(output_free) struct output out = console_output();
    output_printf(&out, "%s\n", path);
    TRY(output_flush(&out));
    if (variable("DISPLAY") || variable("WAYLAND_DISPLAY"))
        open_page(path);
    else if (!settings->print.is_quiet)
        console_say("there is no display; open that page in a browser on any machine");
    return NULL;
}
