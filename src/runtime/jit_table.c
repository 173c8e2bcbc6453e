#include "runtime/jit_table.h"

#include <ctype.h>

#include "base/search.h"
#include "runtime/jit_index.h"

#define LONGEST_WAIT_FOR_FIRST_CODE_NS UINT64_C(60000000000)

struct jit_table {
    char *bytes;
    VEC(struct jit_code) codes; /* in file order */
    struct jit_table *older;    /* which keeps the codes before those */
    size_t count;               /* of all codes */
    struct sort_item *by_time;
    struct jit_index *index;
    struct jit_lines lines;
    struct jit_clock clock;
};

static void build_index(struct jit_table *table)
{
    size_t inherited = table->count, count = table->count += table->codes.count;
    table->by_time = xreallocarray(table->by_time, count + 1, sizeof *table->by_time);
    for (size_t i = 0; i < table->codes.count; i++)
        table->by_time[inherited + i] = (struct sort_item){table->codes.items[i].time, &table->codes.items[i]};
    sort_by_key(table->by_time + inherited, table->codes.count);
    table->index = jit_index_new(table->by_time, count);
}

static void name_code(struct jit_code *code, const char *name)
{
    code->name = name;
    code->name_hash = hash_bytes(name, strlen(name));
}

static bool take_number(char **text, uint64_t *number)
{
    *text += strspn(*text, " \t");
    if (!isxdigit((unsigned char)**text))
        return false;
    *number = strtoull(*text, text, 16);
    return isblank((unsigned char)*(*text)++);
}

struct jit_table *jit_table_add_perf_map(struct jit_table *older, char *bytes, size_t size)
{
    struct jit_table *table = xcalloc(1, sizeof *table);
    table->bytes = bytes;
    if (older) {
        table->older = older;
        table->count = older->count;
        table->by_time = TAKE(older->by_time);
        jit_index_free(TAKE(older->index));
    }
    for (char *line = bytes, *end; line < bytes + size; line = end + 1) {
        end = memchr(line, '\n', (size_t)(bytes + size - line)) ?: bytes + size;
        *end = '\0';
        if (end > line && end[-1] == '\r')
            end[-1] = '\0';
        struct jit_code code = {.time = table->count + table->codes.count};
        if (take_number(&line, &code.start) && take_number(&line, &code.size) && *line) {
            name_code(&code, line);
            vec_push(&table->codes, code);
        }
    }
    build_index(table);
    return table;
}

struct jit_table *jit_table_from_perf_map(char *bytes, size_t size)
{
    return jit_table_add_perf_map(NULL, bytes, size);
}

struct replay {
    struct jit_table *table;
    struct map place_by_index; /* in the table's codes, plus one */
};

static void add_code(struct replay *replay, uint64_t index, struct jit_code code)
{
    vec_push(&replay->table->codes, code);
    map_set_number(&replay->place_by_index, index, replay->table->codes.count);
}

static void replay_load(struct replay *replay, const struct jit_load *load, uint64_t time)
{
    struct jit_code code = {load->address, load->size, time, .lines = jit_lines_take(&replay->table->lines, load)};
    name_code(&code, load->name);
    if (code.size)
        add_code(replay, load->index, code);
}

static void replay_move(struct replay *replay, const struct jit_move *move, uint64_t time)
{
    uint64_t place = map_get(&replay->place_by_index, move->index).number;
    if (!place || !replay->table->codes.items)
        return;
    struct jit_code code = replay->table->codes.items[place - 1];
    code.start = move->address;
    code.time = time;
    add_code(replay, move->index, code);
}

static struct error *replay_records(struct replay *replay, struct jitdump *dump)
{
    replay->table->lines = jit_lines_begin(*dump);
    for (;;) {
        struct jit_record record;
        TRY(jitdump_next(dump, &record));
        if (record.type == JIT_END)
            return NULL;
        if (record.type == JIT_LOAD)
            replay_load(replay, &record.load, record.time);
        else if (record.type == JIT_MOVE)
            replay_move(replay, &record.move, record.time);
        else if (record.type == JIT_DEBUG_INFO)
            jit_lines_add(&replay->table->lines, &record.debug_info);
    }
}

/* V8 stamps its header by another clock than its records. */
static struct jit_clock clock_of(const struct jit_table *table, const struct jitdump *dump)
{
    uint64_t first = table->codes.count ? table->codes.items[0].time : dump->time;
    bool has_one_clock = first - dump->time < LONGEST_WAIT_FOR_FIRST_CODE_NS;
    return (struct jit_clock){has_one_clock ? dump->time : first, dump->counts_cycles};
}

struct error *jit_table_from_jitdump(char *bytes, size_t size, struct jit_table **out)
{
    struct jit_table *table = *out = xcalloc(1, sizeof *table);
    table->bytes = bytes;
    struct replay replay = {.table = table};
    struct jitdump dump;
    struct error *error = jitdump_open(&dump, bytes, size);
    if (!error)
        error = replay_records(&replay, &dump);
    map_free(&replay.place_by_index);
    table->clock = clock_of(table, &dump);
    build_index(table);
    return error;
}

void jit_table_free(struct jit_table *table)
{
    for (struct jit_table *older; table; table = older) {
        older = table->older;
        free(table->bytes);
        vec_free(&table->codes);
        free(table->by_time);
        jit_index_free(table->index);
        jit_lines_free(&table->lines);
        free(table);
    }
}

struct jit_clock jit_table_clock(const struct jit_table *table)
{
    return table->clock;
}

struct jit_answer jit_table_find(const struct jit_table *table, uint64_t address, uint64_t time)
{
    return jit_index_find(table->index, address, time);
}

bool jit_code_line(const struct jit_code *code, uint64_t address, struct jit_line *line)
{
    size_t begun = PARTITION_POINT(i, code->lines.count, code->lines.items[i].address <= address - code->start);
    *line = begun ? code->lines.items[begun - 1] : (struct jit_line){0};
    return line->line;
}
