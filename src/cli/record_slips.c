#include "cli/record_slips.h"

#include <sys/stat.h>

#include "base/text.h"
#include "capture/workload.h"
#include "cli/output_file.h"
#include "events/event_list.h"

int count_words_from_separator(int argc, char *const *argv)
{
    int index = 0;
    while (index < argc && !text_equals(argv[index], "--"))
        index++;
    return argc - index;
}

void warn_of_late_output_option(const char *verb, int count, char *const *command, const struct notifier *notifier)
{
    for (int i = 1; i + 1 < count; i++) {
        const char *file = command[i + 1];
        bool is_output_option = text_equals(command[i], "-o") || text_equals(command[i], "--output");
        if (is_output_option && (i + 2 == count || text_ends_with(file, ".data") || text_ends_with(file, ".svg"))) {
            notify_warning(notifier, "'%s %s' goes to %s; to name the %s, write: sear %s -o %s -- %s", command[i], file,
                           command[0], text_equals(verb, "record") ? "recording" : "result", verb, file, command[0]);
            return;
        }
    }
}

struct error *refuse_input_as_command(const char *first_word)
{
    struct stat status;
    if (workload_exists(first_word) || stat(first_word, &status) != 0 || !S_ISREG(status.st_mode))
        return NULL;
    struct error *error = error_new("'%s' is not a program that can be run", first_word);
    if (!is_plain_recording(first_word))
        error = workload_advise(error, first_word);
    if (error->hint)
        return error;
    if (is_plain_program(first_word))
        return error_hint(error, "It may not be executed: run chmod +x %s.", first_word);
    return error_hint(error, "If it is a profile, write -i %s. If it is a script, name its interpreter first.",
                      first_word);
}

struct error *refuse_event_as_command(const char *first_word)
{
    if (workload_exists(first_word))
        return NULL;
    if (text_equals(first_word, "fp") || text_equals(first_word, "dwarf") || text_starts_with(first_word, "dwarf,"))
        return error_new("'%s' is a way to record stacks, not a command: write --call-graph %s", first_word,
                         first_word);
    CLEANUP(event_list_free) struct event_list events = {0};
    CLEANUP(error_freep) struct error *not_an_event = event_list_parse(&events, first_word);
    if (not_an_event)
        return NULL;
    return error_new("'%s' is an event, not a command: write -e %s", first_word, first_word);
}
