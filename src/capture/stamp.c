#include "capture/stamp.h"

#include <linux/perf_event.h>
#include <sys/mman.h>
#include <time.h>

#include "base/clock.h"
#include "binary/fingerprint.h"
#include "perfdata/sideband.h"

/* In an MMAP2 record. */
enum {
    IDENTITY_OFFSET = 40,
    GENERATION_OFFSET = 56
};

struct stamp {
    struct build_id build_id;
    uint64_t fingerprint; /* where there is no build id */
    const char *path;     /* by which it was opened */
    struct stat status;
};

void stamper_note_time(struct stamper *stamper, uint64_t time)
{
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    uint64_t offset = timespec_ns(now) - time;
    if (!stamper->clock_offset || offset < stamper->clock_offset)
        stamper->clock_offset = offset;
}

static bool is_unchanged(const struct stamp *stamp)
{
    struct stat now;
    return stat(stamp->path, &now) == 0 && now.st_dev == stamp->status.st_dev && now.st_ino == stamp->status.st_ino &&
           timespec_ns(now.st_ctim) == timespec_ns(stamp->status.st_ctim) && now.st_size == stamp->status.st_size;
}

/* NULL, with the reason, if the file is out of reach. */
static const struct stamp *find_stamp(struct stamper *stamper, const struct mmap_record *mmap, enum absence *why)
{
    uint64_t key = hash_pair(hash_pair((uint64_t)mmap->major << 32 | mmap->minor, mmap->inode), mmap->inode_generation);
    const struct stamp *earlier = map_get(&stamper->stamps, key).pointer;
    if (earlier && is_unchanged(earlier))
        return earlier;

    const struct binary_identity identity = {
        .path = mmap->path,
        .inode = mmap->inode,
        .inode_generation = mmap->inode_generation,
        .live_pid = mmap->pid,
        .live_start = mmap->start,
        .live_end = mmap->start + mmap->size,
    };
    CLEANUP(elf_file_closep) struct elf_file *file = binary_locate_file(&(struct search_options){0}, &identity, why);
    if (!file)
        return *why == ABSENCE_NOT_FOUND && mmap->inode_generation ? earlier : NULL;
    struct stamp *stamp = arena_new(&stamper->arena, struct stamp);
    *stamp = (struct stamp){file->build_id, file->build_id.size ? 0 : fingerprint_of(file),
                            arena_strdup(&stamper->arena, file->path), file->status};
    map_set_pointer(&stamper->stamps, key, stamp);
    return stamp;
}

/* A file server's clock may run ahead, so the time of the change of status has to agree. */
static bool was_written_since(const struct stamper *stamper, const struct stamp *stamp, uint64_t time)
{
    uint64_t written = min_u64(timespec_ns(stamp->status.st_mtim), timespec_ns(stamp->status.st_ctim));
    return time && stamper->clock_offset && written > time + stamper->clock_offset;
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

struct record stamper_apply(struct stamper *stamper, const struct record *record, uint64_t time)
{
    struct mmap_record mmap;
    if (!needs_stamp(record, &mmap))
        return *record;
    enum absence why = ABSENCE_NONE;
    const struct stamp *stamp = find_stamp(stamper, &mmap, &why);
    if (why == ABSENCE_NOT_ELF)
        return *record;
    const struct stamp unknown = {.fingerprint = FINGERPRINT_UNKNOWN};
    if (!stamp || was_written_since(stamper, stamp, time))
        stamp = &unknown;

    stamper->record.size = 0;
    output_bytes(&stamper->record, record->bytes, record->size);
    if (stamp->build_id.size)
        write_build_id(stamper->record.data, record->misc, &stamp->build_id);
    else
        memcpy(stamper->record.data + GENERATION_OFFSET, &stamp->fingerprint, sizeof stamp->fingerprint);
    return record_at(stamper->record.data);
}

void stamper_free(struct stamper *stamper)
{
    map_free(&stamper->stamps);
    arena_free(&stamper->arena);
    output_free(&stamper->record);
}
