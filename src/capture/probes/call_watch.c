#include "capture/probes/call_watch.h"

static struct error *add_probe(struct call_watch *watch, const struct call_watch_options *options, const char *kind)
{
    const char *quote = strpbrk(options->function, "+,/ <>") ? "'" : "";
    const char *file_quote = options->file && strchr(options->file, ':') ? "'" : "";
    AUTO_FREE char *where = options->file ? xasprintf("%s%s%s:", file_quote, options->file, file_quote) : xstrdup("");
    AUTO_FREE char *text =
        xasprintf("%c%s:%s%s%s%s", options->file ? 'u' : 'k', kind, where, quote, options->function, quote);
    return event_list_parse(&watch->events, text);
}

struct error *call_watch_open(struct call_watch *watch, const struct call_watch_options *options,
                              struct call_times *times)
{
    watch->events.options.notifier = options->notifier;
    watch->timer = (struct call_timer){times, .is_kernel = !options->file};
    TRY(add_probe(watch, options, "probe"));
    watch->timer.place_count = watch->events.events.count;
    TRY(add_probe(watch, options, "retprobe"));
    bool is_running = options->target->kind != TARGET_COMMAND;
    TRY(probe_stream_open(&(struct probe_stream_options){&watch->events, options->target, options->command_pid,
                                                         options->no_inherit, is_running, options->notifier},
                          &watch->stream));
    if (is_running)
        probe_stream_switch(watch->stream, NULL, true);
    return NULL;
}

void call_watch_drain(struct call_watch *watch)
{
    struct probe_listener listener = call_timer_listener(&watch->timer);
    probe_stream_drain(watch->stream, &listener);
}

uint64_t call_watch_stop(struct call_watch *watch)
{
    probe_stream_switch(watch->stream, NULL, false);
    call_watch_drain(watch);
    call_timer_finish(&watch->timer);
    return probe_stream_lost(watch->stream);
}

void call_watch_close(struct call_watch *watch)
{
    probe_stream_closep(&watch->stream);
    event_list_free(&watch->events);
}
