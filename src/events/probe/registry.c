#include "events/probe/registry.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>

#include "base/file.h"
#include "base/intern.h"
#include "base/output.h"
#include "base/text.h"
#include "events/probe/filter.h"
#include "events/tracepoints.h"

enum {
    LARGEST_LIST = 64 << 20
};

static char *list_path(const struct probe_registry *registry, bool is_user)
{
    return xasprintf("%s/%cprobe_events", registry->root, is_user ? 'u' : 'k');
}

static struct error *explain(struct error *error, bool is_user)
{
    if (error->number == EACCES || error->number == EPERM)
        return error_hint(error, "Probes need root, and a kernel that is not locked down.");
    if (error->number == ENOENT)
        return error_hint(error, "This kernel was built without CONFIG_%cPROBE_EVENTS.", is_user ? 'U' : 'K');
    return error;
}

/* A line is "p:GROUP/EVENT POINT ARGUMENT...", with "r" and perhaps a number for a return. */
static void add_existing(struct probe_registry *registry, char *line, bool is_user)
{
    struct probe probe = {.is_user = is_user, .is_return = *strsep(&line, ":") == 'r'};
    probe.group = strsep(&line, "/");
    probe.event = strsep(&line, " ");
    probe.point = strsep(&line, " ");
    probe.arguments = line ? arena_printf(&registry->arena, " %s", line) : "";
    if (probe.point)
        vec_push(&registry->existing, probe);
}

static struct error *read_existing(struct probe_registry *registry, bool is_user)
{
    AUTO_FREE char *path = list_path(registry, is_user);
    AUTO_FREE char *text = NULL;
    if (access(path, F_OK) != 0 && errno == ENOENT)
        return NULL;
    struct error *error = file_read(path, LARGEST_LIST, &text, NULL);
    if (error)
        return explain(error, is_user);
    for (char *rest = arena_strdup(&registry->arena, text); rest;)
        add_existing(registry, strsep(&rest, "\n"), is_user);
    return NULL;
}

static int compare_probes(const void *left, const void *right)
{
    const struct probe *a = left, *b = right;
    int order = a->is_user - b->is_user;
    order = order ? order : strcmp(a->group, b->group);
    order = order ? order : strcmp(a->event, b->event);
    return order ? order : strcmp(a->point, b->point);
}

struct error *probe_registry_open(struct probe_registry *registry)
{
    struct error *error = tracefs_find(&registry->root);
    if (error)
        return error->number == EACCES ? explain(error, false) : error;
    TRY(read_existing(registry, false));
    TRY(read_existing(registry, true));
    vec_sort(&registry->existing, compare_probes);
    return NULL;
}

void probe_registry_close(struct probe_registry *registry)
{
    free(TAKE(registry->root));
    vec_free(&registry->existing);
    arena_free(&registry->arena);
}

char *probe_definition(const struct probe *probe)
{
    return xasprintf("%c:%s/%s %s%s", probe->is_return ? 'r' : 'p', probe->group, probe->event, probe->point,
                     probe->arguments);
}

/* By a probe, or by any other event. The kernel would join a new probe to an old one of the same name. */
static bool is_in_use(const struct probe_registry *registry, const struct probe *probe)
{
    vec_foreach (other, &registry->existing)
        if (text_equals(other->group, probe->group) && text_equals(other->event, probe->event))
            return true;
    AUTO_FREE char *path =
        registry->root ? xasprintf("%s/events/%s/%s", registry->root, probe->group, probe->event) : NULL;
    return path && access(path, F_OK) == 0;
}

static bool claim_name(struct intern_table *claimed, const struct probe *probe)
{
    AUTO_FREE char *name = xasprintf("%s/%s", probe->group, probe->event);
    return intern_is_new(claimed, name, strlen(name));
}

/* Equal for the probes that can be one event, for the caller to free. */
static char *signature_of(const probes *list, const struct probe *probe)
{
    /* An event cannot have one place twice. */
    size_t repeats = 0;
    for (const struct probe *other = probe; other > list->items && text_equals(other[-1].point, probe->point); other--)
        repeats++;
    CLEANUP(output_free) struct output out = {0};
    output_printf(&out, "%p %zu %s/%s", (const void *)probe->spec, repeats, probe->group, probe->event);
    for (const char *at = probe->arguments; *at; at += strcspn(at, " :")) {
        size_t length = strcspn(at + 1, " =") + 1;
        output_bytes(&out, at, length);
        at += length;
    }
    return xstrdup(output_string(&out));
}

struct error *probe_registry_name(struct probe_registry *registry, probes *list, bool force)
{
    CLEANUP(intern_free) struct intern_table claimed = {0};
    CLEANUP(intern_free) struct intern_table signatures = {0};
    AUTO_VEC VEC(const char *) names = {0};
    vec_foreach (probe, list) {
        AUTO_FREE char *signature = signature_of(list, probe);
        uint32_t kind = intern(&signatures, signature, strlen(signature));
        if (kind < names.count) {
            probe->event = names.items[kind];
            continue;
        }
        if (!force && is_in_use(registry, probe))
            return error_hint(error_new("the event %s:%s already exists", probe->group, probe->event),
                              "Delete it with --del, add another with --force, or choose a name: NAME=PROBE.");
        const char *stem = probe->event;
        for (unsigned number = 1; is_in_use(registry, probe) || !claim_name(&claimed, probe); number++)
            probe->event = arena_printf(&registry->arena, "%s_%u", stem, number);
        vec_push(&names, probe->event);
    }
    return NULL;
}

/* What the kernel's log says last, if that is about this command. */
static struct error *add_logged_reason(const struct probe_registry *registry, const char *command, struct error *error)
{
    AUTO_FREE char *path = xasprintf("%s/error_log", registry->root);
    AUTO_FREE char *log = NULL;
    error_free(file_read(path, LARGEST_LIST, &log, NULL));
    const char *reason = NULL;
    for (const char *at = log; at && (at = strstr(at, ": error: ")); at++)
        reason = at + strlen(": error: ");
    if (!reason || !strstr(reason, command))
        return error;
    return error_hint(error, "The kernel says: %.*s.", (int)strcspn(reason, "\n"), reason);
}

static struct error *send(const struct probe_registry *registry, bool is_user, const char *command)
{
    AUTO_FREE char *path = list_path(registry, is_user);
    /* Truncating the file would delete every probe. */
    AUTO_CLOSE int fd = open(path, O_WRONLY | O_APPEND | O_CLOEXEC);
    if (fd < 0)
        return explain(error_system(errno, "cannot write to %s", path), is_user);
    AUTO_FREE char *line = xasprintf("%s\n", command);
    int number = file_write_all(fd, line, strlen(line));
    return number ? add_logged_reason(registry, command, error_system(number, "the kernel refuses '%s'", command))
                  : NULL;
}

struct error *probe_registry_delete(const struct probe_registry *registry, const struct probe *probe)
{
    AUTO_FREE char *command = xasprintf("-:%s/%s", probe->group, probe->event);
    struct error *error = send(registry, probe->is_user, command);
    if (error && error->number == EBUSY)
        return error_hint(error, "The event is in use: end the recording, or disable it in tracefs.");
    return error;
}

static struct error *add_each(const struct probe_registry *registry, probes *list, size_t *added,
                              const struct notifier *notifier)
{
    vec_foreach (probe, list) {
        AUTO_FREE char *command = probe_definition(probe);
        CLEANUP(error_freep) struct error *error = send(registry, probe->is_user, command);
        if (!error)
            list->items[(*added)++] = *probe;
        else if (probe->is_optional && error->number == EINVAL && (*added || probe != vec_last(list)))
            notify_warning(notifier, "skipping %s: %s", probe->event, error->message);
        else if (!probe->is_user && error->hint && strstr(error->hint, "Failed to register"))
            return error_hint(TAKE(error), "It allows no probe in the code that handles probes and traps, nor in "
                                           "code that it has freed since it started.");
        else
            return TAKE(error);
    }
    return NULL;
}

struct error *probe_registry_add(const struct probe_registry *registry, probes *list, const struct notifier *notifier)
{
    sigset_t all, before;
    sigfillset(&all);
    sigprocmask(SIG_BLOCK, &all, &before);
    size_t added = 0;
    struct error *error = add_each(registry, list, &added, notifier);
    while (error && added) {
        CLEANUP(error_freep) struct error *stuck = probe_registry_delete(registry, &list->items[--added]);
        if (stuck && stuck->number != ENOENT)
            notify_warning(notifier, "a probe is left behind: %s", stuck->message);
    }
    list->count = added;
    sigprocmask(SIG_SETMASK, &before, NULL);
    return error;
}

bool probe_is_selected(const struct probe *probe, const char *filter)
{
    AUTO_FREE char *name = xasprintf("%s:%s", probe->group, probe->event);
    return probe_filter_matches(filter, strchr(filter, ':') ? name : probe->event) ||
           (!strchr(filter, '!') && (probe_filter_matches(filter, name) || probe_filter_matches(filter, probe->event)));
}
