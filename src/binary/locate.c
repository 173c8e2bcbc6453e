#include "binary/locate.h"

#include <elf.h>
#include <errno.h>
#include <inttypes.h>
#include <sys/auxv.h>

#include "base/file.h"
#include "base/text.h"
#include "binary/binary_image.h"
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
};

/* Devices are not compared: overlay and btrfs report one to stat and another to the profiler. */
static bool has_same_inode(const struct binary_identity *identity, const struct elf_file *file)
{
    /* An inode's number is often given straight to the file that replaces it, but its generation is not. */
    bool is_reused =
        identity->inode_generation && file->generation && (uint32_t)identity->inode_generation != file->generation;
    return !identity->inode || (identity->inode == file->status.st_ino && !is_reused);
}

static bool matches(const struct search *search, const struct elf_file *file)
{
    const struct binary_identity *identity = search->identity;
    if (identity->build_id.size)
        return build_id_equals(&identity->build_id, &file->build_id);
    if (identity->arch != ARCH_OTHER && file->arch != ARCH_OTHER && identity->arch != file->arch)
        return false;
    /* The files under a symfs are copies, for which the user vouches. */
    return search->options->symfs || has_same_inode(identity, file);
}

/* Takes over the file. */
static void consider_image(struct search *search, struct elf_file *file)
{
    if (matches(search, file)) {
        search->found = file;
        return;
    }
    search->why = ABSENCE_DIFFERENT_FILE;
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
    else if (error->number == ENOEXEC && search->why == ABSENCE_NOT_FOUND)
        search->why = ABSENCE_NOT_ELF;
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

static void search_process(struct search *search, const char *root, const char *path)
{
    const struct binary_identity *identity = search->identity;
    consider(search, xasprintf("%s%s", root, path));
    /* What the process maps now may be another file, so these serve only where that would be noticed. */
    if (!identity->build_id.size && !identity->inode)
        return;
    consider(search, xasprintf("/proc/%" PRId32 "/map_files/%" PRIx64 "-%" PRIx64, identity->live_pid,
                               identity->live_start, identity->live_end));
    enum absence why = search->why;
    consider(search, xasprintf("/proc/%" PRId32 "/exe", identity->live_pid));
    search->why = why;
}

/* Overwriting a file in place, as cp does, changes every mapping of it. Package managers never do, so only other files
 * are copied. */
static void guard_against_overwriting(struct elf_file **file, const char *path)
{
    bool is_packaged =
        text_starts_with(path, "/lib") || (text_starts_with(path, "/usr/") && !text_starts_with(path, "/usr/local/"));
    if (is_packaged || (*file)->size > LARGEST_PRIVATE_COPY)
        return;
    struct elf_file *copy = copy_image((*file)->path, (*file)->bytes, (*file)->size);
    if (copy) {
        elf_file_close(*file);
        *file = copy;
    }
}

static void search_files(struct search *search, const char *root, const char *path)
{
    const struct binary_identity *identity = search->identity;
    bool is_live = identity->live_pid && !search->options->symfs;
    if (path[0] == '/') {
        /* With nothing to verify, a namesake outside the process's container must not come first. */
        if (is_live && !identity->build_id.size && !identity->inode)
            search_process(search, root, path);
        consider(search, xasprintf("%s%s", is_live ? "" : root, path));
        if (is_live)
            search_process(search, root, path);
    }
    if (search->options->symfs)
        consider(search, xasprintf("%s/%s", root, text_base_name(path)));
    consider(search, search_cached_path(search->options, &identity->build_id, "elf"));
    if (search->found && is_live)
        guard_against_overwriting(&search->found, path);
}

struct binary *binary_locate(const struct search_options *options, const struct binary_identity *identity,
                             enum absence *why)
{
    AUTO_FREE char *path = xstrdup(identity->path);
    if (text_ends_with(path, DELETED_MARK))
        path[strlen(path) - strlen(DELETED_MARK)] = 0;
    AUTO_FREE char *root = identity->live_pid && !options->symfs
                               ? xasprintf("/proc/%" PRId32 "/root", identity->live_pid)
                               : xstrdup(options->symfs ? options->symfs : "");

    struct search search = {.options = options, .identity = identity, .why = ABSENCE_NOT_FOUND};
    if (text_starts_with(path, "[vdso"))
        search_vdso(&search);
    else
        search_files(&search, root, path);
    if (why)
        *why = search.found ? ABSENCE_NONE : search.why;
    return search.found ? binary_from_image(search.found, (struct binary_home){root, path}, options) : NULL;
}
