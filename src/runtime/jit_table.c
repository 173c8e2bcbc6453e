#include "runtime/jit_table.h"

#include <ctype.h>

#include "base/map.h"
#include "base/sort.h"
#include "base/text.h"
#include "base/vec.h"

#define LONGEST_WAIT_FOR_FIRST_CODE_NS UINT64_C(60000000000)

enum {
    LINE_BIAS = 0x40
};

/* The codes in order of their start are a search tree: the middle of each range is its root. */
struct jit_table {
    char *bytes;
    VEC(struct jit_code) codes; /* in file order */
    struct jit_table *older;    /* which keeps the codes before those */
    size_t count;               /* of all codes */
    struct sort_item *by_start;
    uint64_t *reach; /* the highest end in the range of which that place is the middle */
    struct jit_clock clock;
};

static uint64_t end_of(const struct jit_code *code)
{
    return code->start + min_u64(max_u64(code->size, 1), UINT64_MAX - code->start);
}

static uint64_t measure_reach(struct jit_table *table, size_t low, size_t high)
{
    if (low == high)
        return 0;
    size_t middle = low + (high - low) / 2;
    uint64_t below = measure_reach(table, low, middle), above = measure_reach(table, middle + 1, high);
    return table->reach[middle] = max_u64(end_of(table->by_start[middle].value), max_u64(below, above));
}

static void build_tree(struct jit_table *table)
{
    size_t inherited = table->count, count = table->count += table->codes.count;
    table->by_start = xreallocarray(table->by_start, count + 1, sizeof *table->by_start);
    table->reach = xcalloc(count + 1, sizeof *table->reach);
    for (size_t i = 0; i < table->codes.count; i++)
        table->by_start[inherited + i] = (struct sort_item){table->codes.items[i].start, &table->codes.items[i]};
    sort_by_key(table->by_start, count);
    measure_reach(table, 0, count);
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
        table->by_start = TAKE(older->by_start);
        free(TAKE(older->reach));
    }
    for (char *line = bytes, *end; line < bytes + size; line = end + 1) {
        end = memchr(line, '\n', (size_t)(bytes + size - line)) ?: bytes + size;
        *end = '\0';
        if (end > line && end[-1] == '\r')
            end[-1] = '\0';
        struct jit_code code = {.time = table->count + table->codes.count};
        if (take_number(&line, &code.start) && take_number(&line, &code.size) && *line) {
            code.name = line;
            vec_push(&table->codes, code);
        }
    }
    build_tree(table);
    return table;
}

struct jit_table *jit_table_from_perf_map(char *bytes, size_t size)
{
    return jit_table_add_perf_map(NULL, bytes, size);
}

struct replay {
    struct jit_table *table;
    struct map place_by_index;                /* in the table's codes, plus one */
    struct map place_by_address;              /* in waiting_lines, plus one */
    VEC(struct jit_debug_info) waiting_lines; /* for their loads */
};

static void add_code(struct replay *replay, uint64_t index, struct jit_code code)
{
    vec_push(&replay->table->codes, code);
    map_set_number(&replay->place_by_index, index, replay->table->codes.count);
}

static void replay_load(struct replay *replay, const struct jit_load *load, uint64_t time)
{
    struct jit_code code = {load->address, load->size, time, load->name};
    uint64_t place = map_get(&replay->place_by_address, load->address).number;
    if (place && replay->waiting_lines.items)
        code.lines = replay->waiting_lines.items[place - 1];
    map_set_number(&replay->place_by_address, load->address, 0);
    if (code.size)
        add_code(replay, load->index, code);
}

static void replay_move(struct replay *replay, const struct jit_move *move, uint64_t time)
{
    uint64_t place = map_get(&replay->place_by_index, move->index).number;
    const struct jit_code *old = place ? &replay->table->codes.items[place - 1] : NULL;
    if (old)
        add_code(replay, move->index, (struct jit_code){move->address, old->size, time, old->name, old->lines});
}

static struct error *replay_records(struct replay *replay, struct jitdump *dump)
{
    for (;;) {
        struct jit_record record;
        TRY(jitdump_next(dump, &record));
        if (record.type == JIT_END)
            return NULL;
        if (record.type == JIT_LOAD) {
            replay_load(replay, &record.load, record.time);
        } else if (record.type == JIT_MOVE) {
            replay_move(replay, &record.move, record.time);
        } else if (record.type == JIT_DEBUG_INFO) {
            vec_push(&replay->waiting_lines, record.debug_info);
            map_set_number(&replay->place_by_address, record.debug_info.address, replay->waiting_lines.count);
        }
    }
}

/* V8 and LLVM add the size of an ELF header to the address of each line, to suit the files that perf inject makes.
 * It shows in that the first lines of functions begin there, and never before. */
static void remove_line_bias(struct jit_table *table)
{
    uint64_t lowest = UINT64_MAX;
    vec_foreach (code, &table->codes) {
        struct jit_debug_info lines = code->lines;
        struct jit_line first;
        if (jitdump_next_line(&lines, &first))
            lowest = min_u64(lowest, first.address - lines.address);
    }
    if (lowest == LINE_BIAS)
        vec_foreach (code, &table->codes)
            code->lines.address += LINE_BIAS;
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
    map_free(&replay.place_by_address);
    vec_free(&replay.waiting_lines);
    remove_line_bias(table);
    table->clock = clock_of(table, &dump);
    build_tree(table);
    return error;
}

void jit_table_free(struct jit_table *table)
{
    for (struct jit_table *older; table; table = older) {
        older = table->older;
        free(table->bytes);
        vec_free(&table->codes);
        free(table->by_start);
        free(table->reach);
        free(table);
    }
}

struct jit_clock jit_table_clock(const struct jit_table *table)
{
    return table->clock;
}

struct search {
    uint64_t address, time;
    const char *first_name;
    struct jit_answer answer;
};

static void consider(struct search *search, const struct jit_code *code)
{
    struct jit_answer *answer = &search->answer;
    if (!answer->is_known)
        search->first_name = code->name;
    answer->is_known = true;
    answer->is_reused = answer->is_reused || !text_equals(search->first_name, code->name);
    if (code->time > search->time) {
        answer->until = min_u64(answer->until, code->time);
    } else if (!answer->code || code->time > answer->since || (code->time == answer->since && code > answer->code)) {
        answer->code = code;
        answer->since = code->time;
    }
}

static void search_range(const struct jit_table *table, struct search *search, size_t low, size_t high)
{
    size_t middle = low + (high - low) / 2;
    if (low == high || table->reach[middle] <= search->address)
        return;
    search_range(table, search, low, middle);
    const struct jit_code *code = table->by_start[middle].value;
    if (code->start > search->address)
        return;
    if (search->address < end_of(code))
        consider(search, code);
    search_range(table, search, middle + 1, high);
}

struct jit_answer jit_table_find(const struct jit_table *table, uint64_t address, uint64_t time)
{
    struct search search = {address, time, .answer.until = UINT64_MAX};
    search_range(table, &search, 0, table->count);
    return search.answer;
}

/* Some versions of V8 write freed memory in place of a file's name. That puts the entries out of step. */
bool jit_code_line(const struct jit_code *code, uint64_t address, struct jit_line *line)
{
    struct jit_debug_info lines = code->lines;
    uint64_t original = address - code->start + lines.address;
    *line = (struct jit_line){0};
    for (struct jit_line next; jitdump_next_line(&lines, &next);) {
        if (next.address - lines.address + LINE_BIAS > code->size + 2 * (uint64_t)LINE_BIAS)
            return false;
        if (next.address <= original && next.address >= line->address)
            *line = next;
    }
    return line->line && !lines.entries.failed && cursor_left(&lines.entries) <= sizeof(uint64_t);
}
