#include "runtime/jit_names.h"

#include <errno.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/parallel.h"
#include "base/text.h"
#include "binary/buildid_cache.h"
#include "runtime/growing_map.h"

/* How far a time may be off that is reckoned from the marker. */
#define ESTIMATE_MARGIN_NS UINT64_C(10000000)

enum doubt {
    DOUBT_MAP_REUSED,
    DOUBT_ESTIMATED,
    DOUBT_UNTIMED,
    DOUBT_FORKED,
    DOUBT_STILL_GROWING,
};

static const char *const doubts[] = {
    [DOUBT_MAP_REUSED] = "a perf map has several names for an address that was sampled, and the last is shown; "
                         "a jitdump file would tell them apart",
    [DOUBT_ESTIMATED] = "JIT code took turns at an address, and is told apart by an estimate, since the recording has "
                        "another clock than the jitdump file; record with sear, or with perf record -k 1",
    [DOUBT_UNTIMED] = "JIT code took turns at an address, and is left unnamed, since the recording's times cannot be "
                      "compared with those of the jitdump file",
    [DOUBT_FORKED] = "JIT code took turns at an address that a child process inherited, and is left unnamed there",
    [DOUBT_STILL_GROWING] = "JIT code that ran after its jitdump file was read is left unnamed; record to a file",
};

struct source {
    struct jit_table *table; /* NULL where there is no file */
    uint64_t read_at;        /* by CLOCK_MONOTONIC, if the process may add to the file; else 0 */
    struct growing_map growth;
    uint64_t round; /* in which it was last looked at */
    bool has_failed;
};

struct jit_names {
    const struct recording *recording;
    const struct search_options *search;
    uid_t owner;
    uint64_t round; /* 0 unless the profile is live */
    atomic_uint doubts_told;
    pthread_mutex_t lock;
    struct map sources; /* by the module's index and the kind of file */
    struct map copies;  /* places in the recording's build ids, plus one, by the hash of the path */
    size_t build_ids_seen;
};

static const struct jit_code nameless;

struct jit_names *jit_names_new(const struct recording *recording, const struct search_options *search,
                                const char *recording_path)
{
    struct jit_names *names = xcalloc(1, sizeof *names);
    struct stat status;
    *names = (struct jit_names){recording, search, stat(recording_path, &status) == 0 ? status.st_uid : 0};
    pthread_mutex_init(&names->lock, NULL);
    return names;
}

void jit_names_free(struct jit_names *names)
{
    if (!names)
        return;
    map_foreach (entry, &names->sources) {
        struct source *source = entry->value.pointer;
        jit_table_free(source->table);
        free(source);
    }
    map_free(&names->sources);
    map_free(&names->copies);
    free(names);
}

static void tell(struct jit_names *names, enum doubt doubt)
{
    if (!(atomic_fetch_or(&names->doubts_told, 1U << doubt) & 1U << doubt))
        notify_warning(names->search->notifier, "%s", doubts[doubt]);
}

static const struct build_id *id_of_copy(struct jit_names *names, enum jit_file_kind kind, int32_t pid)
{
    const struct build_id_entry *entries = names->recording->build_ids.items;
    while (names->build_ids_seen < names->recording->build_ids.count) {
        const char *path = entries[names->build_ids_seen++].path;
        uint64_t key = hash_bytes(path, strlen(path));
        if (jit_is_copy_name(path) && !map_get(&names->copies, key).number)
            map_set_number(&names->copies, key, names->build_ids_seen);
    }
    AUTO_FREE char *name = jit_copy_name(kind, pid);
    uint64_t place = map_get(&names->copies, hash_bytes(name, strlen(name))).number;
    return place && text_equals(entries[place - 1].path, name) ? &entries[place - 1].id : NULL;
}

static bool read_copy(const struct jit_names *names, const struct build_id *id, struct jit_file *file)
{
    AUTO_FREE char *path = buildid_cache_path(names->search->buildid_dir, id, JIT_COPY_MEMBER);
    CLEANUP(error_freep)
    struct error *error = path ? file_read(path, LARGEST_JIT_FILE, &file->bytes, &file->size) : NULL;
    return path && !error;
}

static struct jit_writer writer_of(const struct jit_names *names, const struct module *module, enum jit_file_kind kind)
{
    return (struct jit_writer){module->pid, kind == JIT_DUMP ? module->jit_marker.path : NULL, names->owner,
                               names->search->symfs};
}

static struct error *read_file(struct jit_names *names, const struct module *module, enum jit_file_kind kind,
                               struct jit_file *file)
{
    const struct build_id *id = id_of_copy(names, kind, module->pid);
    if (id && read_copy(names, id, file))
        return NULL;
    const struct jit_writer writer = writer_of(names, module, kind);
    CLEANUP(jit_place_close) struct jit_place place = jit_place_open(&writer);
    TRY(jit_place_read(&place, file));
    struct build_id found = id ? jit_file_id(file) : (struct build_id){0};
    if (id && memcmp(id->bytes, found.bytes, found.size) != 0)
        return error_new("%s has changed since the recording, and the build-id cache has no copy", place.path);
    return NULL;
}

static struct error *load(struct jit_names *names, const struct module *module, enum jit_file_kind kind,
                          struct source *source)
{
    if (names->recording->is_pipe_format && !names->search->symfs && jit_process_start(module->pid))
        source->read_at = monotonic_ns();
    struct jit_file file = {0};
    struct error *error = read_file(names, module, kind, &file);
    if (error) {
        free(file.bytes);
        return error;
    }
    if (kind == JIT_DUMP)
        return error_wrap(jit_table_from_jitdump(file.bytes, file.size, &source->table), "%s", module->jit_marker.path);
    source->table = jit_table_from_perf_map(file.bytes, file.size);
    return NULL;
}

static const struct source *source_of(struct jit_names *names, const struct module *module, enum jit_file_kind kind)
{
    SCOPED_LOCK(&names->lock);
    uint64_t key = (uint64_t)module->index * JIT_FILE_KINDS + kind;
    struct source *source = map_get(&names->sources, key).pointer;
    bool is_followed = names->round && kind == JIT_PERF_MAP;
    if (source && (!is_followed || source->round == names->round))
        return source;
    if (!source) {
        source = xcalloc(1, sizeof *source);
        map_set_pointer(&names->sources, key, source);
    }
    source->round = names->round;
    const struct jit_writer writer = writer_of(names, module, kind);
    CLEANUP(error_freep)
    struct error *error = is_followed ? growing_map_catch_up(&source->growth, &writer, &source->table)
                                      : load(names, module, kind, source);
    if (error && (error->number != ENOENT || kind == JIT_DUMP) && !source->has_failed) {
        source->has_failed = true;
        text_disarm(error->message);
        notify_warning(names->search->notifier, "JIT code of process %d lacks names: %s", module->pid, error->message);
    }
    return source;
}

const struct jit_code *jit_names_in_map(struct jit_names *names, const struct module *module, uint64_t address)
{
    const struct jit_table *table = module->pid ? source_of(names, module, JIT_PERF_MAP)->table : NULL;
    if (!table)
        return NULL;
    struct jit_answer answer = jit_table_find(table, address, UINT64_MAX);
    if (answer.is_reused)
        tell(names, DOUBT_MAP_REUSED);
    return answer.code;
}

static struct jit_answer for_all_time(const struct jit_code *code)
{
    return (struct jit_answer){code, 0, UINT64_MAX};
}

void jit_names_begin_round(struct jit_names *names)
{
    names->round++;
}

struct jit_answer jit_names_in_live_map(struct jit_names *names, const struct module *module, uint64_t address)
{
    return for_all_time(jit_names_in_map(names, module, address) ?: &nameless);
}

static struct jit_answer for_an_instant(const struct jit_code *code, uint64_t time)
{
    return (struct jit_answer){code, time, time + 1};
}

static struct jit_answer by_same_clock(struct jit_names *names, const struct source *source,
                                       const struct jit_question *question)
{
    if (source->read_at && question->time >= source->read_at) {
        tell(names, DOUBT_STILL_GROWING);
        return (struct jit_answer){&nameless, source->read_at, UINT64_MAX};
    }
    struct jit_answer answer = jit_table_find(source->table, question->address, question->time);
    if (answer.is_known && !answer.code)
        answer.code = &nameless;
    if (source->read_at)
        answer.until = min_u64(answer.until, source->read_at);
    return answer;
}

static struct jit_answer by_cycles(const struct jit_table *table, const struct jit_question *question)
{
    uint64_t cycles = cycle_clock_at(question->cycle_clock, question->time);
    struct jit_answer answer = jit_table_find(table, question->address, cycles);
    return for_an_instant(answer.is_known && !answer.code ? &nameless : answer.code, question->time);
}

/* The file was begun at about the time at which it was mapped. */
static struct jit_answer by_estimate(const struct jit_table *table, const struct jit_question *question)
{
    uint64_t time = question->time - question->module->jit_marker.time + jit_table_clock(table).start;
    const struct jit_code *before =
        jit_table_find(table, question->address, time - min_u64(time, ESTIMATE_MARGIN_NS)).code;
    const struct jit_code *after = jit_table_find(table, question->address, time + ESTIMATE_MARGIN_NS).code;
    const struct jit_code *code = jit_table_find(table, question->address, time).code;
    bool is_steady =
        code && (!before || before->name_hash == code->name_hash) && after && after->name_hash == code->name_hash;
    return for_an_instant(is_steady ? code : &nameless, question->time);
}

struct jit_answer jit_names_in_dump(struct jit_names *names, const struct jit_question *question)
{
    const struct source *source = source_of(names, question->module, JIT_DUMP);
    if (!source->table)
        return for_all_time(NULL);
    const struct perf_event_attr *attr = question->attr;
    bool is_own = question->pid == question->module->pid, is_timed = attr->sample_type & PERF_SAMPLE_TIME;
    bool counts_cycles = jit_table_clock(source->table).counts_cycles;
    if (is_own && is_timed && !counts_cycles && attr->use_clockid && attr->clockid == CLOCK_MONOTONIC)
        return by_same_clock(names, source, question);
    if (is_own && is_timed && counts_cycles && !attr->use_clockid && question->cycle_clock->multiplier)
        return by_cycles(source->table, question);

    struct jit_answer last = jit_table_find(source->table, question->address, UINT64_MAX);
    if (!last.is_reused)
        return for_all_time(last.code);
    if (is_own && is_timed && !counts_cycles && question->module->jit_marker.time) {
        tell(names, DOUBT_ESTIMATED);
        return by_estimate(source->table, question);
    }
    tell(names, is_own ? DOUBT_UNTIMED : DOUBT_FORKED);
    return for_all_time(&nameless);
}
