#include "binary/locate.h"

#include <dirent.h>
#include <elf.h>
#include <errno.h>
#include <inttypes.h>
#include <limits.h>
#include <sys/auxv.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/text.h"
#include "binary/binary_image.h"
#include "binary/buildid_cache.h"
#include "binary/debuginfod.h"
#include "binary/fingerprint.h"
#include "binary/running_kernel.h"

#define DELETED_MARK " (deleted)"

enum {
    LARGEST_PRIVATE_COPY = 32 << 20
};

struct search {
    const struct search_options *options;
    const struct binary_identity *identity;
    struct elf_file *found;
    enum absence why;
    char *refusal; /* which file was the first not to match, and how */
};

/* Devices are not compared: overlay and btrfs report one to stat and another to the profiler. */
static bool has_same_inode(const struct binary_identity *identity, const struct elf_file *file)
{
    /* An inode's number is often given straight to the file that replaces it, but its generation is not. */
    bool is_reused =
        identity->inode_generation && file->generation && (uint32_t)identity->inode_generation != file->generation;
    return !identity->inode || (identity->inode == file->status.st_ino && !is_reused);
}

static char *build_id_difference(const struct build_id *recorded, const struct build_id *found)
{
    char recorded_text[BUILD_ID_TEXT_SIZE], found_text[BUILD_ID_TEXT_SIZE];
    if (build_id_equals(recorded, found))
        return NULL;
    return xasprintf("its build id is %s, but %s was recorded",
                     found->size ? build_id_format(found, found_text) : "missing",
                     build_id_format(recorded, recorded_text));
}

/* What shows that a file is not the recorded one, which had no build id. NULL if nothing does. */
static const char *other_difference(const struct search *search, const struct elf_file *file)
{
    const struct binary_identity *identity = search->identity;
    if (identity->arch != ARCH_OTHER && file->arch != ARCH_OTHER && identity->arch != file->arch)
        return "it is for another kind of processor";
    /* The files under a symfs are copies, for which the user vouches. */
    if (search->options->symfs)
        return NULL;
    if (identity->inode_generation == FINGERPRINT_UNKNOWN)
        return "the file that ran was gone before it could be identified";
    if (is_fingerprint(identity->inode_generation))
        return fingerprint_of(file) == identity->inode_generation ? NULL : "its content is not what was recorded";
    if (!has_same_inode(identity, file))
        return "another file had that path when it was recorded";
    uint64_t recorded_by = search->options->recorded_by;
    if (identity->inode && recorded_by && timespec_ns(file->status.st_mtim) > recorded_by)
        return "it was written to after the recording";
    return NULL;
}

/* Takes over the file. */
static void consider_image(struct search *search, struct elf_file *file)
{
    const struct build_id *id = &search->identity->build_id;
    AUTO_FREE char *of_ids = id->size ? build_id_difference(id, &file->build_id) : NULL;
    const char *difference = id->size ? of_ids : other_difference(search, file);
    if (!difference) {
        search->found = file;
        return;
    }
    search->why = ABSENCE_DIFFERENT_FILE;
    if (!search->refusal)
        search->refusal = xasprintf("'%s': %s", file->path, difference);
    elf_file_close(file);
}

/* Takes over the path. */
static void consider(struct search *search, char *new_path)
{
    AUTO_FREE char *path = new_path;
    if (search->found || !path)
        return;
    struct elf_file *file;
    CLEANUP(error_freep) struct error *error = elf_file_open(path, &file);
    if (!error)
        consider_image(search, file);
    if (!error || error->number != ENOEXEC || search->why != ABSENCE_NOT_FOUND)
        return;
    search->why = ABSENCE_NOT_ELF;
    if (search->identity->build_id.size || is_fingerprint(search->identity->inode_generation))
        search->refusal = xasprintf("'%s': it is no longer an ELF file", path);
}

static struct elf_file *copy_image(const char *name, const void *bytes, size_t size)
{
    struct elf_file *file = NULL;
    error_free(elf_file_from_memory(name, xmemdup(bytes, size), size, &file));
    return file;
}

static struct elf_file *copy_own_vdso(void)
{
    const Elf64_Ehdr *header = (const void *)getauxval(AT_SYSINFO_EHDR); /* NOLINT(performance-no-int-to-ptr) */
    if (!header || header->e_ident[EI_CLASS] != ELFCLASS64)
        return NULL;
    size_t size = header->e_shoff + (size_t)header->e_shnum * header->e_shentsize;
    return copy_image("[vdso]", header, align_up(size, (uint64_t)getpagesize()));
}

static void search_vdso(struct search *search)
{
    const struct binary_identity *identity = search->identity;
    consider(search, search_cached_path(search->options, &identity->build_id, "vdso"));

    /* A 32-bit process has another vDSO, mapped low. */
    bool is_own_kind = identity->live_pid ? !identity->live_start || identity->live_start > UINT32_MAX
                                          : running_kernel_has_release(identity->os_release);
    if (search->found || !(identity->build_id.size || (is_own_kind && text_equals(identity->path, "[vdso]"))))
        return;
    struct elf_file *own = copy_own_vdso();
    if (own)
        consider_image(search, own);
}

/* An ordinary user may not open /proc/PID/map_files, but a memfd or a deleted file is often still open. */
static void search_descriptors(struct search *search, const char *path)
{
    AUTO_FREE char *folder_path = xasprintf("/proc/%" PRId32 "/fd", search->identity->live_pid);
    DIR *folder = search->found ? NULL : opendir(folder_path);
    if (!folder)
        return;
    AUTO_FREE char *wanted = xasprintf("%s" DELETED_MARK, path);
    for (const struct dirent *entry; !search->found && (entry = readdir(folder));) {
        char target[PATH_MAX] = {0};
        if (readlinkat(dirfd(folder), entry->d_name, target, sizeof target - 1) > 0 && text_equals(target, wanted))
            consider(search, xasprintf("%s/%s", folder_path, entry->d_name));
    }
    closedir(folder);
}

static void search_process(struct search *search, const char *root, const char *path)
{
    const struct binary_identity *identity = search->identity;
    consider(search, xasprintf("%s%s", root, path));
    /* What the process maps now may be another file, so these serve only where that would be noticed. */
    if (!identity->build_id.size && !identity->inode)
        return;
    consider(search, xasprintf("/proc/%" PRId32 "/map_files/%" PRIx64 "-%" PRIx64, identity->live_pid,
                               identity->live_start, identity->live_end));
    search_descriptors(search, path);
    enum absence why = search->why;
    consider(search, xasprintf("/proc/%" PRId32 "/exe", identity->live_pid));
    search->why = why;
}

/* Overwriting a file in place, as cp does, changes every mapping of it. Package managers never do, so only other files
 * are copied. */
static void guard_against_overwriting(struct search *search)
{
    const char *path = search->identity->path;
    const struct elf_file *file = search->found;
    bool is_packaged =
        text_starts_with(path, "/lib") || (text_starts_with(path, "/usr/") && !text_starts_with(path, "/usr/local/"));
    if (is_packaged || !file->is_mapped || file->size > LARGEST_PRIVATE_COPY)
        return;
    struct elf_file *copy = copy_image(file->path, file->bytes, file->size);
    /* It may be half overwritten already. */
    bool is_faithful = copy && build_id_equals(&copy->build_id, &file->build_id);
    elf_file_close(is_faithful ? search->found : copy);
    if (is_faithful)
        search->found = copy;
}

static bool is_live(const struct search *search)
{
    return search->identity->live_pid && !search->options->symfs;
}

/* A rebuild that only renames functions may keep the build id. Then the copy that the recorder kept has the names
 * that ran, unless it has none. */
static void prefer_older_copy(struct search *search)
{
    struct elf_file *newer = search->found;
    uint64_t recorded_by = search->options->recorded_by;
    if (!newer || search->options->symfs || !recorded_by || timespec_ns(newer->status.st_mtim) <= recorded_by)
        return;
    search->found = NULL;
    consider(search, search_cached_path(search->options, &search->identity->build_id, "elf"));
    if (search->found && elf_file_find_section(search->found, ".symtab")) {
        elf_file_close(newer);
        return;
    }
    elf_file_close(search->found);
    search->found = newer;
}

static void search_files(struct search *search, struct binary_home home)
{
    const struct binary_identity *identity = search->identity;
    if (home.path[0] == '/') {
        /* A namesake outside the process's container may have the same inode number, on another device. */
        if (is_live(search) && !identity->build_id.size && !is_fingerprint(identity->inode_generation))
            search_process(search, home.root, home.path);
        consider(search, xasprintf("%s%s", is_live(search) ? "" : home.root, home.path));
        if (is_live(search))
            search_process(search, home.root, home.path);
    }
    prefer_older_copy(search);
    if (search->options->symfs)
        consider(search, xasprintf("%s/%s", home.root, text_base_name(home.path)));
    consider(search, search_cached_path(search->options, &identity->build_id, "elf"));
    AUTO_FREE char *cache = search_cache_directory(search->options);
    consider(search, fingerprint_cached_path(cache, identity));
}

static char *path_of(const struct binary_identity *identity)
{
    bool is_marked = text_ends_with(identity->path, DELETED_MARK);
    return xstrndup(identity->path, strlen(identity->path) - (is_marked ? strlen(DELETED_MARK) : 0));
}

static char *root_of(const struct search *search)
{
    if (is_live(search))
        return xasprintf("/proc/%" PRId32 "/root", search->identity->live_pid);
    return xstrdup(search->options->symfs ? search->options->symfs : "");
}

static void run_search(struct search *search, enum absence *why)
{
    const struct binary_identity *identity = search->identity;
    AUTO_FREE char *path = path_of(identity);
    AUTO_FREE char *root = root_of(search);
    search->why = ABSENCE_NOT_FOUND;
    if (text_starts_with(path, "[vdso"))
        search_vdso(search);
    else
        search_files(search, (struct binary_home){root, path});
    if (!search->found)
        search->found = debuginfod_fetch(search->options->debuginfod, DOWNLOAD_EXECUTABLE, &identity->build_id, path);

    /* A recorder looks for every file that is mapped, and most never get a sample. */
    if (!search->found && search->refusal && !identity->live_pid)
        notify_warning(search->options->notifier, "not using %s", search->refusal);
    free(TAKE(search->refusal));
    if (why)
        *why = search->found ? ABSENCE_NONE : search->why;
}

struct elf_file *binary_locate_file(const struct search_options *options, const struct binary_identity *identity,
                                    enum absence *why)
{
    struct search search = {.options = options, .identity = identity};
    run_search(&search, why);
    return search.found;
}

struct binary *binary_locate(const struct search_options *options, const struct binary_identity *identity,
                             enum absence *why)
{
    struct search search = {.options = options, .identity = identity};
    run_search(&search, why);
    if (!search.found)
        return NULL;
    if (is_live(&search))
        guard_against_overwriting(&search);
    AUTO_FREE char *path = path_of(identity);
    AUTO_FREE char *root = root_of(&search);
    return binary_from_image(search.found, (struct binary_home){root, path}, options);
}
