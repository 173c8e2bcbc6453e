#include "events/tracepoints.h"

#include <errno.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <mntent.h>
#include <stdio.h>

#include "base/file.h"
#include "base/text.h"
#include "events/folder.h"

#define USUAL_PLACE "/sys/kernel/tracing"
#define DEBUGFS_PLACE "/sys/kernel/debug/tracing"

/* 0, or the errno that keeps this user from the tracepoints there. */
static int try_place(const char *root)
{
    AUTO_FREE char *path = xasprintf("%s/events", root);
    return faccessat(AT_FDCWD, path, R_OK | X_OK, AT_EACCESS) == 0 ? 0 : errno;
}

/* For the caller to free. NULL if there is none. */
static char *find_mount(void)
{
    FILE *mounts = setmntent("/proc/self/mounts", "re");
    if (!mounts)
        return NULL;
    char *found = NULL;
    for (const struct mntent *mount; !found && (mount = getmntent(mounts));)
        if (text_equals(mount->mnt_type, "tracefs"))
            found = xstrdup(mount->mnt_dir);
    endmntent(mounts);
    return found;
}

static struct error *unreadable(int number, const char *path, const char *root)
{
    struct error *error = error_system(number, "cannot read the tracepoints in %s", path);
    if (number != EACCES && number != EPERM)
        return error;
    return error_hint(error, "Run as root, or open tracefs to your group:\nsudo mount -o remount,mode=750,gid=%u %s",
                      getgid(), root);
}

static struct error *use_place(const char *place, char **root)
{
    int number = try_place(place);
    if (number)
        return unreadable(number, place, place);
    *root = xstrdup(place);
    return NULL;
}

struct error *tracefs_find(char **root)
{
    const char *chosen = getenv("TRACEFS_PATH");
    if (chosen && *chosen)
        return use_place(chosen, root);
    if (try_place(USUAL_PLACE) == 0)
        return use_place(USUAL_PLACE, root);
    if (try_place(DEBUGFS_PLACE) == 0)
        return use_place(DEBUGFS_PLACE, root);
    AUTO_FREE char *mounted = find_mount();
    if (mounted)
        return use_place(mounted, root);
    struct error *error = error_new("tracefs, which lists the tracepoints, is not mounted");
    error->number = ENOENT;
    return error_hint(error, "Mount it: sudo mount -t tracefs nodev " USUAL_PLACE);
}

/* The subfolders that match. A folder of events also holds control files, such as "enable" and "filter". */
static folder_names find_subfolders(struct tracepoint_list *list, const char *path, const char *glob)
{
    folder_names found = {0};
    AUTO_VEC folder_names names = (list->keeps_kernel_order ? folder_list_unsorted : folder_list)(path, &list->arena);
    vec_foreach (name, &names) {
        if (fnmatch(glob, *name, 0) != 0)
            continue;
        AUTO_FREE char *entry = xasprintf("%s/%s", path, *name);
        struct stat status;
        if (stat(entry, &status) == 0 && S_ISDIR(status.st_mode))
            vec_push(&found, *name);
    }
    return found;
}

static void find_in_system(struct tracepoint_list *list, const char *system, const char *name_glob)
{
    AUTO_FREE char *path = xasprintf("%s/events/%s", list->root, system);
    AUTO_VEC folder_names names = find_subfolders(list, path, name_glob);
    vec_foreach (name, &names) {
        /* Most of ftrace's own records have no id, and cannot be opened. */
        AUTO_FREE char *id = text_equals(system, "ftrace") ? xasprintf("%s/%s/id", path, *name) : NULL;
        if (!id || access(id, F_OK) == 0)
            vec_push(&list->tracepoints, (struct tracepoint){system, *name});
    }
}

struct error *tracepoints_find(struct tracepoint_list *list, const char *system_glob, const char *name_glob)
{
    AUTO_FREE char *root = NULL;
    TRY(tracefs_find(&root));
    list->root = arena_strdup(&list->arena, root);
    AUTO_FREE char *path = xasprintf("%s/events", list->root);
    AUTO_VEC folder_names systems = find_subfolders(list, path, system_glob);
    vec_foreach (system, &systems)
        find_in_system(list, *system, name_glob);
    return NULL;
}

struct error *tracepoint_read_id(const struct tracepoint_list *list, const struct tracepoint *tracepoint, uint64_t *id)
{
    AUTO_FREE char *path = xasprintf("%s/events/%s/%s/id", list->root, tracepoint->system, tracepoint->name);
    long long number = file_read_number(path, -1);
    if (number < 0)
        return unreadable(faccessat(AT_FDCWD, path, R_OK, AT_EACCESS) == 0 ? EINVAL : errno, path, list->root);
    *id = (uint64_t)number;
    return NULL;
}

void tracepoint_list_free(struct tracepoint_list *list)
{
    vec_free(&list->tracepoints);
    arena_free(&list->arena);
}
