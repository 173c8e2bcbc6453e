#include "base/path.h"

#include <limits.h>
#include <linux/magic.h>
#include <sys/vfs.h>

#include "base/file.h"
#include "base/text.h"

enum {
    MOST_LINKS = 40, /* the kernel follows no more */
    LARGEST_HOLLOW_FILE = 64 << 20,
    LEAST_STORED_PART = 64
};

struct walk {
    unsigned links;
    bool is_public;
};

static struct error *walk_path(struct walk *walk, const char *path);

/* NOLINTNEXTLINE(misc-no-recursion): bounded by MOST_LINKS */
static struct error *walk_link(struct walk *walk, const char *link, uid_t owner)
{
    if (walk->is_public && owner)
        return error_hint(error_new("'%s' is a link that belongs to user %u", link, owner),
                          "As root, sear follows no such link in a shared folder. Name what it leads to.");
    char target[PATH_MAX] = {0};
    if (++walk->links > MOST_LINKS || readlink(link, target, sizeof target - 1) <= 0)
        return NULL;
    int folder_size = target[0] == '/' ? 0 : (int)(text_base_name(link) - link);
    AUTO_FREE char *path = xasprintf("%.*s%s", folder_size, link, target);
    return walk_path(walk, path);
}

/* NOLINTNEXTLINE(misc-no-recursion): bounded by MOST_LINKS */
static struct error *walk_path(struct walk *walk, const char *path)
{
    for (const char *end = path; *end;) {
        end = strchrnul(end + 1, '/');
        AUTO_FREE char *prefix = xstrndup(path, (size_t)(end - path));
        struct stat status;
        if (lstat(prefix, &status) != 0)
            break;
        if (S_ISLNK(status.st_mode))
            TRY(walk_link(walk, prefix, status.st_uid));
        if (S_ISFIFO(status.st_mode) && walk->is_public && status.st_uid)
            return error_hint(error_new("'%s' is a FIFO that belongs to user %u", prefix, status.st_uid),
                              "As root, sear opens no such FIFO in a shared folder. Use a pipe.");
        walk->is_public |= S_ISDIR(status.st_mode) && status.st_mode & S_IWOTH;
    }
    return NULL;
}

struct error *path_check_links(const char *path)
{
    if (geteuid())
        return NULL;
    struct walk walk = {0};
    AUTO_FREE char *here = path[0] == '/' ? NULL : getcwd(NULL, 0);
    AUTO_FREE char *whole = here ? xasprintf("%s/%s", here, path) : xstrdup(path);
    return walk_path(&walk, whole);
}

static bool is_made_by_kernel(const char *path)
{
    static const uint32_t kinds[] = {PROC_SUPER_MAGIC, SYSFS_MAGIC, DEBUGFS_MAGIC, TRACEFS_MAGIC, SECURITYFS_MAGIC};
    struct statfs system;
    if (statfs(path, &system) != 0)
        return false;
    for (size_t i = 0; i < ARRAY_SIZE(kinds); i++)
        if ((uint32_t)system.f_type == kinds[i])
            return true;
    return false;
}

/* A terabyte of holes costs its maker nothing. Some file systems count no blocks, but those report no holes either. */
static bool is_hollow(const char *path, const struct stat *status)
{
    if (status->st_size <= LARGEST_HOLLOW_FILE || status->st_blocks * S_BLKSIZE >= status->st_size / LEAST_STORED_PART)
        return false;
    AUTO_CLOSE int fd = -1;
    error_free(file_open_regular(path, &fd, NULL));
    off_t hole = fd >= 0 ? lseek(fd, 0, SEEK_HOLE) : -1;
    return hole >= 0 && hole < status->st_size;
}

struct error *path_check_untrusted(const char *path)
{
    struct stat status;
    if (stat(path, &status) != 0)
        return NULL;
    if (!S_ISREG(status.st_mode))
        return error_new("'%s' is not a regular file", path);
    if ((!status.st_blocks && is_made_by_kernel(path)) || is_hollow(path, &status))
        return error_new("'%s' is not a stored file", path);
    return path_check_links(path);
}

struct error *path_open_untrusted(const char *path, int *fd, struct stat *status)
{
    *fd = -1;
    TRY(path_check_untrusted(path));
    return file_open_regular(path, fd, status);
}

struct error *path_read_untrusted(const char *path, size_t limit, char **content, size_t *size)
{
    TRY(path_check_untrusted(path));
    return file_read(path, limit, content, size);
}
