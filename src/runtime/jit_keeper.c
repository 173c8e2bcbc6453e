#include "runtime/jit_keeper.h"

#include <errno.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/disarmed.h"
#include "binary/buildid_cache.h"

enum {
    HOST_PID = -1,
    CLOCK_READINGS = 4,
    START_TIME_SLACK_S = 2
};

static uint64_t read_cycles(void)
{
    uint64_t cycles = 0;
#if defined(__x86_64__)
    cycles = __builtin_ia32_rdtsc();
#elif defined(__aarch64__)
    __asm__ volatile("mrs %0, cntvct_el0" : "=r"(cycles));
#endif
    return cycles;
}

/* Of a few tries, the one that was least disturbed. */
static struct clock_reading read_clocks(void)
{
    struct clock_reading best = {0};
    uint64_t narrowest = UINT64_MAX;
    for (int i = 0; i < CLOCK_READINGS; i++) {
        uint64_t before = read_cycles(), nanoseconds = monotonic_ns(), width = read_cycles() - before;
        if (width < narrowest)
            best = (struct clock_reading){before + width / 2, nanoseconds};
        narrowest = min_u64(narrowest, width);
    }
    return best;
}

/* Thousands of processes may have compiled a regular expression, and all have one /tmp. */
static void share_folder(struct jit_keeper *keeper, struct jit_place *place)
{
    struct stat status;
    if (place->folder < 0 || fstat(place->folder, &status) != 0)
        return;
    uint64_t key = hash_pair(status.st_dev, status.st_ino), known = map_get(&keeper->folders, key).number;
    if (known) {
        close(place->folder);
        place->folder = (int)known - 1;
    } else {
        map_set_number(&keeper->folders, key, (uint64_t)place->folder + 1);
    }
}

static void watch(struct jit_keeper *keeper, int32_t pid, const char *dump_path)
{
    struct jit_place place = jit_place_open(&(struct jit_writer){pid, dump_path, geteuid()});
    share_folder(keeper, &place);
    vec_push(&keeper->files, (struct watched_jit_file){place, dump_path ? JIT_DUMP : JIT_PERF_MAP, pid,
                                                       jit_process_start(pid), read_clocks()});
}

void jit_keeper_watch(struct jit_keeper *keeper, const struct timeline *timeline)
{
    for (; keeper->modules_seen < timeline_module_count(timeline); keeper->modules_seen++) {
        const struct module *module = timeline_module(timeline, keeper->modules_seen);
        if (module->pid)
            watch(keeper, module->pid, module->kind == MODULE_ANONYMOUS ? NULL : module->identity.path);
    }
}

static struct error *store(const struct watched_jit_file *watched, const char *cache_directory,
                           struct recording *recording)
{
    struct jit_file file;
    TRY(jit_place_read(&watched->place, &file));
    AUTO_FREE char *bytes = file.bytes;
    /* What an earlier process of that pid left behind is kept as empty, so that no reader falls back on it. */
    if (file.changed_at + START_TIME_SLACK_S < watched->started_at)
        file.size = 0;
    jitdump_restamp(bytes, file.size, watched->seen_at, read_clocks());
    AUTO_FREE char *name = jit_copy_name(watched->kind, watched->pid);
    struct build_id id = jit_file_id(&file);
    TRY(buildid_cache_add_bytes(cache_directory, name, &id, JIT_COPY_MEMBER, bytes, file.size));
    vec_push(&recording->build_ids,
             (struct build_id_entry){arena_strdup(&recording->arena, name), id, HOST_PID, PERF_RECORD_MISC_USER});
    return NULL;
}

void jit_keeper_store(const struct jit_keeper *keeper, const char *cache_directory, struct recording *recording,
                      const struct notifier *notifier)
{
    vec_foreach (watched, &keeper->files) {
        CLEANUP(error_freep) struct error *error = store(watched, cache_directory, recording);
        if (error && (error->number != ENOENT || watched->kind == JIT_DUMP))
            notify_warning(notifier, "the names of JIT code in process %d are not kept: %s", watched->pid,
                           text_disarmed(error->message));
    }
}

void jit_keeper_free(struct jit_keeper *keeper)
{
    vec_foreach (watched, &keeper->files)
        free(watched->place.path);
    map_foreach (entry, &keeper->folders)
        close((int)entry->value.number - 1);
    map_free(&keeper->folders);
    vec_free(&keeper->files);
}
