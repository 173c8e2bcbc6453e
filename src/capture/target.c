#include "capture/target.h"

#include <errno.h>
#include <pwd.h>
#include <signal.h>

#include "base/file.h"
#include "base/text.h"

#define TASK_STAT_SIZE_LIMIT 4096

static struct error *parse_tasks(id_set *set, const char *text, const char *noun)
{
    AUTO_FREE char *copy = text ? xstrdup(text) : NULL;
    for (char *rest = copy; rest;) {
        uint64_t id;
        if (!text_to_u64(strsep(&rest, ","), &id) || id == 0 || id > INT32_MAX)
            return error_hint(error_new("'%s' is not a list of %s ids", text, noun), "Write it like 1234,5678.");
        if (kill((pid_t)id, 0) != 0 && errno == ESRCH)
            return error_new("there is no %s %d", noun, (int)id);
        id_set_add(set, (int32_t)id);
    }
    return NULL;
}

static struct error *find_processes_of(id_set *processes, const char *user)
{
    const struct passwd *account = getpwnam(user);
    uint64_t uid = account ? account->pw_uid : 0;
    if (!account && !text_to_u64(user, &uid))
        return error_new("there is no user '%s'", user);
    AUTO_VEC id_set all = {0};
    id_set_add_tasks(&all, "/proc");
    vec_foreach (pid, &all) {
        AUTO_FREE char *path = xasprintf("/proc/%d", *pid);
        struct stat status;
        if (*pid != getpid() && stat(path, &status) == 0 && status.st_uid == uid)
            id_set_add(processes, *pid);
    }
    return processes->count ? NULL : error_new("user '%s' has no process", user);
}

static struct error *choose_cpus(struct target *target, const char *list)
{
    if (!list)
        return id_set_add_online_cpus(&target->cpus);
    TRY(id_set_parse_cpus(&target->cpus, list));
    vec_foreach (cpu, &target->cpus)
        if (!id_set_has(&target->online_cpus, *cpu))
            return error_hint(error_new("CPU %d is offline or does not exist", *cpu),
                              "/sys/devices/system/cpu/online lists the CPUs.");
    return NULL;
}

struct error *target_resolve(struct target *target, const struct target_options *options, bool has_command,
                             const struct notifier *notifier)
{
    const char *user = options->pids || options->tids ? NULL : options->user;
    target->is_of_user = user != NULL;
    if (options->user && !target->is_of_user)
        notify_warning(notifier, "-p and -t override -u");
    bool names_tasks = options->pids || options->tids || options->user;
    bool names_cpus = options->all_cpus || options->cpus;
    if (names_tasks && names_cpus)
        notify_warning(notifier, "%s -a and -C", target->is_of_user ? "-u overrides" : "-p and -t override");
    if (!names_tasks && !names_cpus && !has_command)
        notify_warning(notifier, "no command was given, so sear samples every CPU until Ctrl-C");
    if (names_tasks)
        target->kind = TARGET_TASKS;
    else
        target->kind = names_cpus || !has_command ? TARGET_CPUS : TARGET_COMMAND;
    TRY(parse_tasks(&target->processes, options->pids, "process"));
    TRY(parse_tasks(&target->threads, options->tids, "thread"));
    if (user)
        TRY(find_processes_of(&target->processes, user));
    TRY(id_set_add_online_cpus(&target->online_cpus));
    return choose_cpus(target, names_tasks ? NULL : options->cpus);
}

void target_free(struct target *target)
{
    vec_free(&target->processes);
    vec_free(&target->threads);
    vec_free(&target->online_cpus);
    vec_free(&target->cpus);
}

static void list_threads_of(int32_t pid, id_set *threads)
{
    id_set_add(threads, pid);
    AUTO_FREE char *path = xasprintf("/proc/%d/task", pid);
    id_set_add_tasks(threads, path);
}

void target_list_threads(const struct target *target, id_set *threads)
{
    vec_foreach (pid, &target->processes)
        list_threads_of(*pid, threads);
    vec_foreach (tid, &target->threads)
        id_set_add(threads, *tid);
}

static bool has_living_thread(const id_set *threads)
{
    vec_foreach (tid, threads) {
        AUTO_FREE char *path = xasprintf("/proc/%d/task/%d/stat", *tid, *tid);
        AUTO_FREE char *text = NULL;
        CLEANUP(error_freep) struct error *error = file_read(path, TASK_STAT_SIZE_LIMIT, &text, NULL);
        const char *after_name = error ? NULL : strrchr(text, ')');
        if (after_name ? !text_starts_with(after_name, ") Z") : kill(*tid, 0) == 0)
            return true;
    }
    return false;
}

bool target_has_living_task(const struct target *target)
{
    if (has_living_thread(&target->processes))
        return true;
    AUTO_VEC id_set threads = {0};
    target_list_threads(target, &threads);
    return has_living_thread(&threads);
}
