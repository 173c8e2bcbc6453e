#include "view/inject/jitted.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/sysmacros.h>
#include <time.h>

#include "base/file.h"
#include "base/intern.h"
#include "base/sort.h"
#include "base/text.h"
#include "perfdata/encode.h"
#include "runtime/jit_files.h"
#include "timeline/cycle_clock.h"
#include "view/inject/jit_elf.h"

struct jitted {
    VEC(struct sort_item) records; /* each MMAP2 by its time */
    size_t next;
    build_id_list entries;
    struct map processes; /* that got mappings */
    struct intern_table dumps_seen;
    struct cycle_clock cycle_clock;
    struct arena arena;
};

/* The work on one jitdump file. */
struct conversion {
    struct jitted *jitted;
    const struct mmap_record *marker;
    struct trailer trailer;
    struct jit_place place;
    struct jit_function function; /* what is known of the next one */
    struct jit_lines lines;
    struct map mappings; /* by the index of their load */
    struct output bytes;
};

static void conversion_free(struct conversion *conversion)
{
    jit_place_close(&conversion->place);
    jit_lines_free(&conversion->lines);
    map_free(&conversion->mappings);
    output_free(&conversion->bytes);
}

static void add_mapping(struct conversion *conversion, const struct mmap_record *mmap, uint64_t time)
{
    struct jitted *jitted = conversion->jitted;
    struct output *bytes = &conversion->bytes;
    bytes->size = 0;
    conversion->trailer.time = time;
    encode_mmap(bytes, mmap, &conversion->trailer);
    vec_push(&jitted->records, (struct sort_item){time, arena_copy(&jitted->arena, bytes->data, bytes->size)});
    map_set_number(&jitted->processes, (uint32_t)mmap->pid, 1);
}

/* The folder may be anybody's, so whatever has the name is replaced and never opened. Returns 0 or an errno. */
static int write_image(int folder, const char *name, const struct output *bytes, struct stat *status)
{
    AUTO_FREE char *temporary = xasprintf("%s.%d.tmp", name, getpid());
    unlinkat(folder, temporary, 0);
    AUTO_CLOSE int fd = openat(folder, temporary, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0644);
    if (fd < 0 || fstat(fd, status) != 0)
        return errno;
    int failure = file_write_all(fd, bytes->data, bytes->size);
    if (!failure && renameat(folder, temporary, folder, name) != 0)
        failure = errno;
    if (failure)
        unlinkat(folder, temporary, 0);
    return failure;
}

static struct error *load_function(struct conversion *conversion, uint64_t time)
{
    struct jitted *jitted = conversion->jitted;
    const struct mmap_record *marker = conversion->marker;
    struct jit_function *function = &conversion->function;
    const struct jit_load *load = &function->load;
    struct build_id id = jit_elf_build(function, &conversion->bytes);
    const char *path =
        arena_printf(&jitted->arena, "%.*sjitted-%" PRIu32 "-%" PRIu64 ".so",
                     (int)(text_base_name(marker->path) - marker->path), marker->path, load->pid, load->index);
    struct stat status = {0};
    int failure = write_image(conversion->place.folder, text_base_name(path), &conversion->bytes, &status);
    if (failure)
        return error_system(failure, "cannot write '%s'", path);
    vec_push(&jitted->entries, (struct build_id_entry){path, id, HOST_PID, PERF_RECORD_MISC_USER});

    struct mmap_record *mmap = arena_new(&jitted->arena, struct mmap_record);
    *mmap = (struct mmap_record){
        .pid = marker->pid,
        .tid = load->pid == (uint32_t)marker->pid ? (int32_t)load->tid : marker->tid, /* unless in a namespace */
        .start = load->address,
        .size = load->size + min_u64(function->unwinding.mapped_size, function->unwinding.size),
        .file_offset = JIT_ELF_CODE_OFFSET,
        .path = path,
        .cpumode = PERF_RECORD_MISC_USER,
        .is_mmap2 = true,
        .protection = PROT_READ | PROT_EXEC,
        .flags = MAP_PRIVATE,
        .major = major(status.st_dev),
        .minor = minor(status.st_dev),
        .inode = status.st_ino,
    };
    map_set_pointer(&conversion->mappings, load->index, mmap);
    add_mapping(conversion, mmap, time);
    return NULL;
}

static struct error *convert_record(struct conversion *conversion, const struct jit_record *record)
{
    struct jit_function *function = &conversion->function;
    if (record->type == JIT_DEBUG_INFO) {
        jit_lines_add(&conversion->lines, &record->debug_info);
    } else if (record->type == JIT_UNWINDING) {
        function->unwinding = record->unwinding;
    } else if (record->type == JIT_LOAD) {
        function->load = record->load;
        function->lines = jit_lines_take(&conversion->lines, &record->load);
        if (record->load.code && record->load.size)
            TRY(load_function(conversion, record->time));
        *function = (struct jit_function){.machine = function->machine};
    } else if (record->type == JIT_MOVE) {
        struct mmap_record *mmap = map_get(&conversion->mappings, record->move.index).pointer;
        if (mmap) {
            mmap->start = record->move.address;
            add_mapping(conversion, mmap, record->time);
        }
    }
    return NULL;
}

static struct error *check_clock(const struct conversion *conversion, const struct jitdump *dump)
{
    const struct perf_event_attr *attr = conversion->trailer.attr;
    const char *path = conversion->marker->path;
    bool is_timed = attr->sample_type & PERF_SAMPLE_TIME;
    if (dump->counts_cycles && is_timed && !attr->use_clockid && conversion->jitted->cycle_clock.multiplier)
        return NULL;
    if (dump->counts_cycles)
        return error_hint(error_new("the times in '%s' are processor cycles, which the recording cannot convert", path),
                          "Run the program without JITDUMP_USE_ARCH_TIMESTAMP.");
    if (!attr->use_clockid || attr->clockid != CLOCK_MONOTONIC || !is_timed)
        return error_hint(error_new("the recording's times cannot be compared with those in '%s'", path),
                          "Record with -k 1. sear itself names JIT code without inject.");
    return NULL;
}

static struct error *convert_dump(struct conversion *conversion, const struct notifier *notifier)
{
    struct jit_file file = {0};
    CLEANUP(error_freep) struct error *damage = jit_place_read(&conversion->place, &file);
    AUTO_FREE char *bytes = file.bytes;
    struct jitdump dump;
    if (!damage)
        damage = jitdump_open(&dump, bytes, file.size);
    if (!damage) {
        TRY(check_clock(conversion, &dump));
        conversion->function.machine = dump.machine;
        conversion->lines = jit_lines_begin(dump);
        for (struct jit_record record; !(damage = jitdump_next(&dump, &record)) && record.type != JIT_END;) {
            if (dump.counts_cycles)
                record.time = cycle_clock_time(&conversion->jitted->cycle_clock, record.time);
            TRY(convert_record(conversion, &record));
        }
    }
    if (damage)
        notify_warning(notifier, "not all code of '%s' is added: %s", conversion->marker->path, damage->message);
    return NULL;
}

struct search {
    struct jitted *jitted;
    const struct profile_options *options;
    const struct notifier *details;
    const struct recording *recording;
};

static bool is_new_marker(struct jitted *jitted, const struct mmap_record *mmap)
{
    if (!jitdump_is_marker(mmap->path, NULL))
        return false;
    AUTO_FREE char *key = xasprintf("%d %s", mmap->pid, mmap->path);
    return intern_is_new(&jitted->dumps_seen, key, strlen(key));
}

static struct error *consider_mapping(const struct search *search, const struct record *record)
{
    const struct event *event = record_event(search->recording, record);
    struct mmap_record marker;
    TRY(decode_mmap(record, &marker));
    if (!event || !is_new_marker(search->jitted, &marker))
        return NULL;
    struct sample_fields fields;
    TRY(sample_decode_trailer(event, record, &fields));
    struct stat recording;
    uid_t owner = stat(search->options->input.path, &recording) == 0 ? recording.st_uid : 0;
    CLEANUP(conversion_free)
    struct conversion conversion = {
        .jitted = search->jitted,
        .marker = &marker,
        .trailer = {.attr = &event->attr, .id = fields.id, .cpu = (uint32_t)fields.cpu},
        .place = jit_place_open(&(struct jit_writer){marker.pid, marker.path, owner, search->options->search.symfs}),
    };
    size_t before = search->jitted->entries.count;
    TRY(convert_dump(&conversion, search->options->input.notifier));
    notify_warning(search->details, "%zu functions from %s", search->jitted->entries.count - before, marker.path);
    return NULL;
}

static struct error *search_block(const struct search *search, const struct block *block)
{
    struct record record;
    for (size_t offset = 0; offset < block->size; offset += record.size) {
        record = record_at(block->bytes + offset);
        if (record.type == PERF_RECORD_MMAP || record.type == PERF_RECORD_MMAP2)
            TRY(consider_mapping(search, &record));
        else if (record.type == RECORD_TIME_CONV)
            search->jitted->cycle_clock = cycle_clock_decode(&record);
    }
    return NULL;
}

struct error *jitted_collect(const struct profile_options *options, const struct notifier *details, struct jitted **out)
{
    struct jitted *jitted = *out = xcalloc(1, sizeof *jitted);
    CLEANUP(reader_closep) struct reader *reader = NULL;
    TRY(reader_open(&(struct reader_options){.path = options->input.path, .force = options->input.force}, &reader));
    const struct search search = {jitted, options, details, reader_recording(reader)};
    for (bool has_more = true; has_more;) {
        CLEANUP(block_release) struct block block = {0};
        TRY(reader_next(reader, &block));
        TRY(search_block(&search, &block));
        has_more = block.size > 0;
    }
    if (!jitted->dumps_seen.values.count)
        notify_warning(options->input.notifier, "no process of the recording mapped a jitdump file");
    sort_by_key(jitted->records.items, jitted->records.count);
    return NULL;
}

void jitted_free(struct jitted *jitted)
{
    if (!jitted)
        return;
    vec_free(&jitted->records);
    vec_free(&jitted->entries);
    map_free(&jitted->processes);
    intern_free(&jitted->dumps_seen);
    arena_free(&jitted->arena);
    free(jitted);
}

const build_id_list *jitted_entries(const struct jitted *jitted)
{
    return &jitted->entries;
}

bool jitted_replaces(const struct jitted *jitted, const struct mmap_record *mmap)
{
    bool is_anonymous = text_equals(mmap->path, "//anon") || text_starts_with(mmap->path, "[anon:");
    return is_anonymous && mmap->protection & PROT_EXEC && map_get(&jitted->processes, (uint32_t)mmap->pid).number;
}

void jitted_catch_up(struct jitted *jitted, uint64_t time, struct output *out)
{
    while (time != UINT64_MAX && jitted->next < jitted->records.count &&
           jitted->records.items[jitted->next].key <= time) {
        struct record record = record_at(jitted->records.items[jitted->next++].value);
        output_bytes(out, record.bytes, record.size);
    }
}
