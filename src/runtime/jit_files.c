#include "runtime/jit_files.h"

#include <errno.h>
#include <fcntl.h>
#include <time.h>

#include "base/file.h"
#include "base/hash.h"
#include "base/proc_status.h"
#include "base/text.h"

enum {
    FIELDS_FROM_NAME_TO_START = 20
};

/* The folder that holds the path's last part. The kernel spells no path with "..", which would leave the root. */
static int open_folder(const char *root, const char *path)
{
    AUTO_FREE char *parts = xstrndup(path, (size_t)(text_base_name(path) - path));
    int folder = open(root, O_PATH | O_DIRECTORY | O_CLOEXEC);
    for (char *rest = parts, *part; folder >= 0 && (part = strtok_r(rest, "/", &rest));) {
        AUTO_CLOSE int parent = folder;
        folder = text_equals(part, "..") ? -1 : openat(parent, part, O_PATH | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
    }
    return folder;
}

struct jit_place jit_place_open(const struct jit_writer *writer)
{
    AUTO_FREE char *status_path = xasprintf("/proc/%d/status", writer->pid);
    AUTO_FREE char *root = xasprintf("/proc/%d/root", writer->pid);
    AUTO_FREE char *status = NULL;
    if (!writer->symfs)
        error_free(file_read(status_path, LARGEST_STATUS, &status, NULL));
    struct jit_place place = {
        .path = writer->dump_path
                    ? xstrdup(writer->dump_path)
                    : xasprintf("/tmp/perf-%lld.map", proc_status_last_number(status, "\nNSpid:", writer->pid)),
        .owner = (uid_t)proc_status_last_number(status, "\nUid:", writer->likely_owner),
    };
    place.folder = open_folder(writer->symfs ? writer->symfs : root, place.path);
    if (place.folder >= 0 || writer->symfs)
        return place;
    /* Outside its namespaces, the pid that a process has inside them is somebody else's. */
    if (!writer->dump_path) {
        free(place.path);
        place.path = xasprintf("/tmp/perf-%d.map", writer->pid);
    }
    place.folder = open_folder("/", place.path);
    return place;
}

void jit_place_close(struct jit_place *place)
{
    if (place->path && place->folder >= 0)
        close(place->folder);
    free(TAKE(place->path));
}

static struct error *vet(const struct jit_place *place, const struct stat *status)
{
    if (!S_ISREG(status->st_mode))
        return error_new("%s is %s", place->path, S_ISLNK(status->st_mode) ? "a link" : "not a regular file");
    if (status->st_uid && status->st_uid != geteuid() && status->st_uid != place->owner)
        return error_new("%s belongs to user %u, who is not known to own the process", place->path, status->st_uid);
    if ((uint64_t)status->st_size > LARGEST_JIT_FILE)
        return error_new("%s is larger than %zu MiB", place->path, LARGEST_JIT_FILE >> 20);
    return NULL;
}

struct error *jit_place_read(const struct jit_place *place, struct jit_file *file)
{
    if (place->folder < 0)
        return error_system(ENOENT, "cannot open %s", place->path);
    AUTO_CLOSE int handle = openat(place->folder, text_base_name(place->path), O_PATH | O_NOFOLLOW | O_CLOEXEC);
    struct stat status;
    if (handle < 0 || fstat(handle, &status) != 0)
        return error_system(errno, "cannot open %s", place->path);
    TRY(vet(place, &status));
    file->changed_at = status.st_mtime;
    /* Through the handle, so that it is the file that was vetted. */
    AUTO_FREE char *vetted = xasprintf("/proc/self/fd/%d", handle);
    return error_wrap(file_read(vetted, LARGEST_JIT_FILE, &file->bytes, &file->size), "%s", place->path);
}

struct build_id jit_file_id(const struct jit_file *file)
{
    const uint64_t words[] = {htole64(hash_bytes(file->bytes, file->size)), htole64(file->size)};
    struct build_id id = {.size = BUILD_ID_MAX};
    memcpy(id.bytes, words, sizeof words);
    memcpy(id.bytes + sizeof words, JIT_COPY_MEMBER, sizeof JIT_COPY_MEMBER);
    id.bytes[BUILD_ID_MAX - 1] = '!'; /* readers of old files take zeros at the end for padding */
    return id;
}

time_t jit_process_start(int32_t pid)
{
    AUTO_FREE char *path = xasprintf("/proc/%d/stat", pid);
    AUTO_FREE char *line = file_read_line(path);
    const char *field = line ? strrchr(line, ')') : NULL;
    for (int i = 0; field && i < FIELDS_FROM_NAME_TO_START; i++)
        field = strchr(field + 1, ' ');
    struct timespec uptime;
    if (!field || clock_gettime(CLOCK_BOOTTIME, &uptime) != 0)
        return 0;
    return time(NULL) - uptime.tv_sec + strtoll(field, NULL, 10) / sysconf(_SC_CLK_TCK);
}

char *jit_copy_name(enum jit_file_kind kind, int32_t pid)
{
    return kind == JIT_DUMP ? xasprintf("[jit-%d.dump]", pid) : xasprintf("[perf-%d.map]", pid);
}

bool jit_is_copy_name(const char *path)
{
    return text_starts_with(path, "[jit-") || text_starts_with(path, "[perf-");
}
