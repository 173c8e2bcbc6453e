#include "capture/cgroup.h"

#include <errno.h>
#include <fcntl.h>
#include <mntent.h>
#include <stdio.h>

#include "base/file.h"
#include "base/text.h"

/* The controller belongs to the unified hierarchy unless an old one has claimed it. NULL if neither is mounted. */
char *cgroups_find_hierarchy(void)
{
    FILE *mounts = setmntent("/proc/self/mounts", "re");
    if (!mounts)
        return NULL;
    char *found = NULL;
    for (const struct mntent *mount; (mount = getmntent(mounts));) {
        bool claims_controller = text_equals(mount->mnt_type, "cgroup") && hasmntopt(mount, "perf_event");
        if (claims_controller || (!found && text_equals(mount->mnt_type, "cgroup2"))) {
            free(found);
            found = xstrdup(mount->mnt_dir);
        }
    }
    endmntent(mounts);
    return found;
}

static struct error *append(cgroup_list *cgroups, const char *name)
{
    if (!*name) {
        vec_push(cgroups, (struct cgroup){.fd = -1});
        return NULL;
    }
    AUTO_FREE char *hierarchy = cgroups_find_hierarchy();
    if (!hierarchy)
        return error_hint(error_new("cannot find cgroup '%s': no cgroup file system is mounted", name),
                          "Run `sudo mount -t cgroup2 none /sys/fs/cgroup`.");
    AUTO_FREE char *path = xasprintf("%s/%s", hierarchy, name);
    int fd = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (fd < 0)
        return error_hint(error_system(errno, "cannot open cgroup '%s'", name),
                          "Name a folder under %s. /proc/PID/cgroup gives that of a process.", hierarchy);
    vec_push(cgroups, (struct cgroup){xstrdup(name), fd});
    return NULL;
}

struct error *cgroups_assign(cgroup_list *cgroups, const char *names, size_t event_count)
{
    AUTO_FREE char *copy = xstrdup(names);
    for (char *rest = copy; rest;) {
        const char *name = strsep(&rest, ",");
        if (cgroups->count >= event_count)
            return error_hint(error_new("-G has no event for cgroup '%s'", name),
                              "Name the events first: -e EVENT,EVENT -G CGROUP,CGROUP.");
        TRY(append(cgroups, name));
    }
    if (cgroups->count == 1)
        while (cgroups->count < event_count)
            TRY(append(cgroups, names));
    return NULL;
}

void cgroups_free(cgroup_list *cgroups)
{
    vec_foreach (cgroup, cgroups) {
        free(cgroup->name);
        close_at_exit_of_scope(&cgroup->fd);
    }
    vec_free(cgroups);
}

const char *cgroup_name_of(const cgroup_list *cgroups, size_t event)
{
    return event < cgroups->count ? cgroups->items[event].name : NULL;
}

struct event_scope cgroup_scope_of(const cgroup_list *cgroups, size_t event, int32_t cpu)
{
    if (!cgroup_name_of(cgroups, event))
        return (struct event_scope){ANY_TASK, cpu};
    return (struct event_scope){cgroups->items[event].fd, cpu, .is_cgroup = true};
}
