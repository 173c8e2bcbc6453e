#include "capture/scribe/stamp.h"

#include <elf.h>
#include <fcntl.h>
#include <sys/mman.h>

#include "base/clock.h"
#include "base/file.h"
#include "binary/fingerprint.h"
#include "capture/scribe/tenancy.h"
#include "runtime/jitdump.h"

enum {
    IDENTITY_OFFSET = 40, /* in an MMAP2 record */
    GENERATION_OFFSET = 56,
    MOST_STAMPS = 4096,
    COARSE_TICKS = 3,            /* by which a file's time may lag: up to two, and one more if the tick is late */
    COARSEST_GRAIN = 2 * SECOND, /* of a file system that keeps no fractions of a second */
};

struct stamp {
    struct build_id build_id;
    uint64_t fingerprint; /* where there is no build id */
    bool is_program;
    char *path;                      /* by which it was opened */
    int fd;                          /* or -1; it keeps the file in reach after its process or its name has gone */
    struct stat status;              /* after it was read */
    uint64_t read_at, written_until; /* times of day: when the reading began, and the last write at the latest */
};

void stamper_init(struct stamper *stamper, struct sample_clock clock)
{
    *stamper = (struct stamper){.clock = clock,
                                .namespace_offset = sample_clock_namespace_offset(clock),
                                .started_at = clock_read_ns(CLOCK_REALTIME)};
}

static void let_go(struct stamp *stamp)
{
    if (!stamp)
        return;
    close_at_exit_of_scope(&stamp->fd);
    stamp->fd = -1;
}

static void forget_stamps(struct stamper *stamper)
{
    map_foreach (entry, &stamper->stamps) {
        struct stamp *stamp = entry->value.pointer;
        let_go(stamp);
        free(stamp->path);
        free(stamp);
    }
    map_free(&stamper->stamps);
    memset((void *)stamper->held, 0, sizeof stamper->held);
}

void stamper_free(struct stamper *stamper)
{
    forget_stamps(stamper);
    output_free(&stamper->record);
}

/* The time of a change of status is the only one that nobody can set. It is taken from a clock that moves in steps. */
static uint64_t latest_change(const struct stat *status)
{
    struct timespec tick;
    clock_getres(CLOCK_REALTIME_COARSE, &tick);
    return timespec_ns(status->st_ctim) + COARSE_TICKS * timespec_ns(tick) +
           (status->st_ctim.tv_nsec ? 0 : COARSEST_GRAIN);
}

static bool has_same_writes(const struct stat *one, const struct stat *other)
{
    return one->st_dev == other->st_dev && one->st_ino == other->st_ino && one->st_size == other->st_size &&
           timespec_ns(one->st_mtim) == timespec_ns(other->st_mtim);
}

static bool has_same_status(const struct stat *one, const struct stat *other)
{
    return has_same_writes(one, other) && timespec_ns(one->st_ctim) == timespec_ns(other->st_ctim);
}

/* A write just after an early reading may have left the file's times as they were. */
static bool is_current(const struct stamp *stamp)
{
    struct stat now;
    return stamp->read_at > latest_change(&stamp->status) &&
           (stamp->fd >= 0 ? fstat(stamp->fd, &now) : stat(stamp->path, &now)) == 0 &&
           has_same_status(&now, &stamp->status);
}

static struct elf_file *open_mapped_file(const struct mmap_record *mmap, const struct stamp *earlier, enum absence *why)
{
    struct elf_file *file = NULL;
    if (earlier && earlier->fd >= 0 && mmap->inode_generation) {
        AUTO_FREE char *path = xasprintf("/proc/self/fd/%d", earlier->fd);
        error_free(elf_file_open(path, &file));
    }
    const struct binary_identity identity = {
        .path = mmap->path,
        .inode = mmap->inode,
        .inode_generation = mmap->inode_generation,
        .live_pid = mmap->pid,
        .live_start = mmap->start,
        .live_end = mmap->start + mmap->size,
    };
    return file ? file : binary_locate_file(&(struct search_options){0}, &identity, why);
}

static bool is_program(const struct elf_file *file)
{
    vec_foreach (segment, &file->segments)
        if (segment->type == PT_INTERP)
            return true;
    return file->type == ET_EXEC;
}

/* False if the file changed while it was read. Its path may be gone by now, and then nothing more can be done to it. */
static bool read_stamp(const struct elf_file *file, struct stamp *stamp)
{
    stamp->fd = open(file->path, O_PATH | O_CLOEXEC);
    stamp->build_id = file->build_id;
    stamp->fingerprint = file->build_id.size ? 0 : fingerprint_of(file);
    stamp->is_program = is_program(file);
    if (fstat(stamp->fd, &stamp->status) != 0 || stamp->status.st_ino != file->status.st_ino) {
        let_go(stamp);
        stamp->status = file->status;
    }
    stamp->written_until = latest_change(&stamp->status);
    return has_same_writes(&stamp->status, &file->status);
}

/* Then a new name, link or mode is all that has changed. */
static bool has_same_content(const struct stamp *one, const struct stamp *other)
{
    return has_same_writes(&one->status, &other->status) && one->fingerprint == other->fingerprint &&
           build_id_equals(&one->build_id, &other->build_id);
}

static const struct stamp *keep(struct stamper *stamper, uint64_t key, struct stamp fresh)
{
    struct stamp *stamp = map_get(&stamper->stamps, key).pointer;
    if (stamp && has_same_content(stamp, &fresh))
        fresh.written_until = min_u64(stamp->written_until, fresh.written_until);
    if (!stamp) {
        if (stamper->stamps.count == MOST_STAMPS)
            forget_stamps(stamper);
        stamp = xmemdup(&(struct stamp){.fd = -1}, sizeof *stamp);
        map_set_pointer(&stamper->stamps, key, stamp);
    }
    if (stamp->fd < 0) {
        struct stamp **place = &stamper->held[stamper->next_held++ % HELD_STAMPS];
        let_go(*place);
        *place = stamp;
    }
    let_go(stamp);
    free(stamp->path);
    *stamp = fresh;
    return stamp;
}

/* NULL, with the reason, if the file is out of reach or is being written. */
static const struct stamp *find_stamp(struct stamper *stamper, const struct mmap_record *mmap, enum absence *why)
{
    uint64_t key = hash_pair(hash_pair((uint64_t)mmap->major << 32 | mmap->minor, mmap->inode), mmap->inode_generation);
    const struct stamp *earlier = map_get(&stamper->stamps, key).pointer;
    if (earlier && is_current(earlier))
        return earlier;
    struct stamp fresh = {.read_at = clock_read_ns(CLOCK_REALTIME)};
    CLEANUP(elf_file_closep) struct elf_file *file = open_mapped_file(mmap, earlier, why);
    if (!file)
        return NULL;
    if (!read_stamp(file, &fresh)) {
        let_go(&fresh);
        return NULL;
    }
    if (fresh.fd + HELD_STAMPS >= sysconf(_SC_OPEN_MAX)) /* The counters have left few descriptors. */
        let_go(&fresh);
    fresh.path = xstrdup(file->path);
    return keep(stamper, key, fresh);
}

/* A file that changed about when it was mapped, or later, still holds what ran if the mapping outlasted the change. The
 * kernel's own clock cannot be read, so that its times are only known to lie after the start. */
static bool holds_what_ran(const struct stamper *stamper, const struct stamp *stamp, const struct mmap_record *mmap,
                           const struct record_origin *origin)
{
    if (!origin->time)
        return true;
    uint64_t now = clock_read_ns(CLOCK_REALTIME);
    uint64_t offset = now - clock_read_ns(sample_clock_id(stamper->clock)) + (uint64_t)stamper->namespace_offset;
    uint64_t mapped_at = stamper->clock.is_kernels_own ? stamper->started_at : origin->time + offset;
    if (stamp->written_until <= mapped_at)
        return true;
    uint64_t written_at = min_u64(timespec_ns(stamp->status.st_mtim), timespec_ns(stamp->status.st_ctim));
    if (!stamp->is_program && written_at > mapped_at)
        return false;
    return tenancy_reaches(&(struct tenancy){mmap, origin->time, stamp->is_program, origin->batch, origin->relay},
                           stamper->clock.is_kernels_own ? UINT64_MAX : stamp->written_until - offset);
}

/* An ELF file that is being overwritten is empty for a moment, even before its times change. Code of other kinds is
 * written while it is mapped. */
static bool was_no_elf_file(const struct stamper *stamper, const struct mmap_record *mmap,
                            const struct record_origin *origin)
{
    struct stamp stamp = {.written_until = UINT64_MAX};
    struct stat status;
    if (stat(mmap->path, &status) == 0 && status.st_ino == mmap->inode && (uint64_t)status.st_size > mmap->file_offset)
        stamp.written_until = latest_change(&status);
    return jitdump_is_marker(mmap->path, NULL) || holds_what_ran(stamper, &stamp, mmap, origin);
}

static bool needs_stamp(const struct record *record, struct mmap_record *mmap)
{
    if (record->type != PERF_RECORD_MMAP2)
        return false;
    CLEANUP(error_freep) struct error *error = decode_mmap(record, mmap);
    return !error && !mmap->build_id.size && mmap->inode && mmap->protection & PROT_EXEC && mmap->path[0] == '/';
}

static void write_build_id(char *record, uint16_t misc, const struct build_id *id)
{
    misc |= PERF_RECORD_MISC_MMAP_BUILD_ID;
    memcpy(record + offsetof(struct perf_event_header, misc), &misc, sizeof misc);
    const uint8_t size_and_padding[4] = {id->size};
    memcpy(record + IDENTITY_OFFSET, size_and_padding, sizeof size_and_padding);
    memcpy(record + IDENTITY_OFFSET + sizeof size_and_padding, id->bytes, BUILD_ID_MAX);
}

struct record stamper_apply(struct stamper *stamper, const struct record *record, const struct record_origin *origin)
{
    struct mmap_record mmap;
    if (!needs_stamp(record, &mmap))
        return *record;
    enum absence why = ABSENCE_NONE;
    const struct stamp *stamp = find_stamp(stamper, &mmap, &why);
    if (why == ABSENCE_NOT_ELF && was_no_elf_file(stamper, &mmap, origin))
        return *record;
    const struct stamp unknown = {.fingerprint = FINGERPRINT_UNKNOWN};
    if (!stamp || !holds_what_ran(stamper, stamp, &mmap, origin))
        stamp = &unknown;

    stamper->record.size = 0;
    output_bytes(&stamper->record, record->bytes, record->size);
    if (stamp->build_id.size)
        write_build_id(stamper->record.data, record->misc, &stamp->build_id);
    else
        memcpy(stamper->record.data + GENERATION_OFFSET, &stamp->fingerprint, sizeof stamp->fingerprint);
    return record_at(stamper->record.data);
}
