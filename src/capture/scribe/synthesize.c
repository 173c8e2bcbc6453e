#include "capture/scribe/synthesize.h"

#include <errno.h>
#include <fts.h>
#include <sys/mman.h>

#include "base/file.h"
#include "base/proc_status.h"
#include "base/text.h"
#include "binary/kernel_modules.h"
#include "capture/cgroup.h"
#include "capture/id_set.h"
#include "capture/scribe/kernel_extent.h"

enum {
    SMALL_FILE_LIMIT = 1 << 20,
    MAPS_LIMIT = 1 << 30,
};

DEFINE_CLEANUP(FTS *, fts_close)

/* NULL where the file cannot be read, as happens whenever a task ends. */
static char *read_if_there(const char *path, size_t limit)
{
    char *content = NULL;
    CLEANUP(error_freep) struct error *error = file_read(path, limit, &content, NULL);
    return error ? NULL : content;
}

/* Hands over the one record that the buffer holds, and empties it. */
static struct error *deliver(const struct synthesis *synthesis, struct output *buffer)
{
    struct record record = record_at(buffer->data);
    buffer->size = 0;
    return synthesis->deliver(synthesis->context, &record);
}

static struct error *deliver_mmap(const struct synthesis *synthesis, const struct mmap_record *mmap)
{
    CLEANUP(output_free) struct output buffer = {0};
    encode_mmap(&buffer, mmap, &synthesis->trailer);
    return deliver(synthesis, &buffer);
}

static struct error *deliver_kernel_mmap(const struct synthesis *synthesis, const char *name, uint64_t start,
                                         uint64_t size, uint64_t file_offset)
{
    struct mmap_record mmap = {
        .pid = KERNEL_PID,
        .start = start,
        .size = size,
        .file_offset = file_offset,
        .path = name,
        .cpumode = PERF_RECORD_MISC_KERNEL,
        .protection = PROT_EXEC,
    };
    return deliver_mmap(synthesis, &mmap);
}

static struct error *synthesize_modules(const struct synthesis *synthesis)
{
    CLEANUP(kernel_modules_free) struct kernel_modules modules = kernel_modules_read();
    vec_foreach (module, &modules.list) {
        AUTO_FREE char *path = kernel_module_path(&modules, module->name);
        TRY(deliver_kernel_mmap(synthesis, path, module->start, module->size, 0));
    }
    return NULL;
}

struct error *synthesize_kernel(const struct synthesis *synthesis)
{
    const struct running_kernel kernel = kernel_find_extent();
    AUTO_FREE char *name = xasprintf("[kernel.kallsyms]%s", kernel.start_symbol);
    TRY(deliver_kernel_mmap(synthesis, name, kernel.text_start, kernel.text_end - kernel.text_start,
                            kernel.text_start));
    return synthesize_modules(synthesis);
}

/* Reads a number and the one character that ends it. */
static uint64_t take_number(char **text, int base)
{
    uint64_t value = strtoull(*text, text, base);
    *text += **text != 0;
    return value;
}

/* A line of /proc/PID/maps: "start-end rwxp offset major:minor inode   path". */
static bool parse_mapping(char *line, struct mmap_record *mmap)
{
    mmap->start = take_number(&line, 16);
    mmap->size = take_number(&line, 16) - mmap->start;
    const char *access = strsep(&line, " ");
    if (!line || strlen(access) != strlen("rwxp"))
        return false;
    mmap->protection =
        (access[0] == 'r' ? PROT_READ : 0) | (access[1] == 'w' ? PROT_WRITE : 0) | (access[2] == 'x' ? PROT_EXEC : 0);
    mmap->flags = access[3] == 's' ? MAP_SHARED : MAP_PRIVATE;
    mmap->file_offset = take_number(&line, 16);
    mmap->major = (uint32_t)take_number(&line, 16);
    mmap->minor = (uint32_t)take_number(&line, 16);
    mmap->inode = take_number(&line, 10);
    line += strspn(line, " ");

    /* The kernel's own records do not show the name that a program gave to anonymous memory. */
    mmap->path = *line && !text_starts_with(line, "[anon:") ? line : "//anon";
    return true;
}

static struct error *synthesize_mappings(const struct synthesis *synthesis, int32_t pid, char *maps)
{
    for (char *rest = maps; rest;) {
        struct mmap_record mmap = {.pid = pid, .tid = pid, .cpumode = PERF_RECORD_MISC_USER, .is_mmap2 = true};
        if (parse_mapping(strsep(&rest, "\n"), &mmap) && (mmap.protection & PROT_EXEC || synthesis->data_mappings))
            TRY(deliver_mmap(synthesis, &mmap));
    }
    return NULL;
}

static char *read_thread_file(int32_t pid, int32_t tid, const char *name, size_t limit)
{
    AUTO_FREE char *path = xasprintf("/proc/%d/task/%d/%s", pid, tid, name);
    return read_if_there(path, limit);
}

static struct error *synthesize_namespaces(const struct synthesis *synthesis, int32_t pid, int32_t tid)
{
    static const char *const kinds[NR_NAMESPACES] = {"net", "uts", "ipc", "pid", "user", "mnt", "cgroup"};
    struct perf_ns_link_info links[NR_NAMESPACES] = {0};
    for (size_t i = 0; i < NR_NAMESPACES; i++) {
        AUTO_FREE char *path = xasprintf("/proc/%d/task/%d/ns/%s", pid, tid, kinds[i]);
        struct stat status;
        if (stat(path, &status) == 0)
            links[i] = (struct perf_ns_link_info){status.st_dev, status.st_ino};
    }
    CLEANUP(output_free) struct output buffer = {0};
    encode_namespaces(&buffer, pid, tid, links, &synthesis->trailer);
    return deliver(synthesis, &buffer);
}

static struct error *synthesize_thread(const struct synthesis *synthesis, int32_t pid, int32_t tid, int32_t parent)
{
    AUTO_FREE char *name = read_thread_file(pid, tid, "comm", SMALL_FILE_LIMIT);
    if (!name || !*name)
        return NULL;
    name[strlen(name) - 1] = 0; /* the newline */

    CLEANUP(output_free) struct output buffer = {0};
    struct task_record task = {pid, parent, tid, parent, synthesis->trailer.time, .is_synthesized = true};
    encode_fork(&buffer, &task, &synthesis->trailer);
    TRY(deliver(synthesis, &buffer));
    encode_comm(&buffer, &(struct comm_record){pid, tid, name}, &synthesis->trailer);
    TRY(deliver(synthesis, &buffer));
    return synthesis->namespaces ? synthesize_namespaces(synthesis, pid, tid) : NULL;
}

struct error *synthesize_process(const struct synthesis *synthesis, int32_t tid)
{
    AUTO_FREE char *status = read_thread_file(tid, tid, "status", SMALL_FILE_LIMIT);
    int32_t pid = (int32_t)proc_status_last_number(status, "\nTgid:", 0);
    if (!pid)
        return NULL;
    TRY(synthesize_thread(synthesis, pid, pid, (int32_t)proc_status_last_number(status, "\nPPid:", 0)));

    AUTO_FREE char *path = xasprintf("/proc/%d/task", pid);
    AUTO_VEC id_set threads = {0};
    id_set_add_tasks(&threads, path);
    AUTO_FREE char *maps = NULL;
    vec_foreach (thread, &threads) {
        if (*thread != pid)
            TRY(synthesize_thread(synthesis, pid, *thread, pid));
        /* A main thread that has ended before the others shows no mappings. */
        if (!maps || !*maps) {
            free(maps);
            maps = read_thread_file(pid, *thread, "maps", MAPS_LIMIT);
        }
    }
    return synthesize_mappings(synthesis, pid, maps);
}

struct error *synthesize_all_processes(const struct synthesis *synthesis)
{
    AUTO_VEC id_set processes = {0};
    if (!id_set_add_tasks(&processes, "/proc"))
        return error_system(errno, "cannot list the running processes in /proc");
    vec_foreach (pid, &processes)
        TRY(synthesize_process(synthesis, *pid));
    return NULL;
}

/* A cgroup's id is the inode number of its folder. */
struct error *synthesize_cgroups(const struct synthesis *synthesis)
{
    AUTO_FREE char *root = cgroups_find_hierarchy();
    CLEANUP(fts_closep)
    FTS *walk = root ? fts_open((char *[]){root, NULL}, FTS_PHYSICAL | FTS_NOCHDIR | FTS_XDEV, NULL) : NULL;
    CLEANUP(output_free) struct output buffer = {0};
    for (const FTSENT *entry; walk && (entry = fts_read(walk));) {
        if (entry->fts_info != FTS_D)
            continue;
        const char *path = entry->fts_level ? entry->fts_path + strlen(root) : "/";
        encode_cgroup(&buffer, entry->fts_statp->st_ino, path, &synthesis->trailer);
        TRY(deliver(synthesis, &buffer));
    }
    return NULL;
}

struct error *synthesize_check_proc(void)
{
    AUTO_FREE char *status = read_if_there("/proc/self/status", SMALL_FILE_LIMIT);
    /* The line has a number for each namespace from that of /proc down to this process's own. */
    const char *numbers = status ? strstr(status, "\nNSpid:\t") : NULL;
    if (numbers)
        numbers += strlen("\nNSpid:\t");
    if (status && (!numbers || numbers[strcspn(numbers, "\t\n")] == '\n'))
        return NULL;
    return error_hint(error_new("cannot describe running processes: /proc is not that of sear's pid namespace"),
                      "Mount a /proc there, as unshare --mount-proc does.");
}
