#include "view/flame/import/script_line.h"

#define DIGITS "0123456789"
#define HEX_DIGITS DIGITS "abcdef"

/* A width counts the blank before the column. */
enum {
    COMM_COLUMNS = 16,
    LONGEST_COMM = 256, /* other producers than the kernel have longer names */
    ID_WIDTH = 6,
    PERIOD_WIDTH = 11,
    ADDRESS_WIDTH = 17
};

/* Walks the words of a line. */
struct words {
    struct piece line, word;
    const char *previous_end;
};

static struct words words_from(struct piece line, const char *at)
{
    return (struct words){line, piece_first_word((struct piece){at, line.end}), at};
}

static struct words next_word(struct words words)
{
    return words_from(words.line, words.word.end);
}

static size_t width_of(struct words words)
{
    return (size_t)(words.word.end - words.previous_end) + (words.previous_end == words.line.start);
}

static struct extent extent_of(struct piece line, const char *start, const char *end)
{
    return (struct extent){(uint32_t)(start - line.start), (uint32_t)(end - start)};
}

/* Gives the word without that many characters of punctuation, and moves on. */
static struct extent take(struct words *words, size_t before, size_t after)
{
    struct extent extent = extent_of(words->line, words->word.start + before, words->word.end - after);
    *words = next_word(*words);
    return extent;
}

static bool is_id(struct piece word)
{
    return piece_consists_of(word, DIGITS) || (piece_size(word) == 2 && *word.start == '-' && is_digit(word.start[1]));
}

static bool is_cpu(struct piece word)
{
    return piece_starts_with(word, "[") && piece_ends_with(word, "]") &&
           is_id((struct piece){word.start + 1, word.end - 1});
}

static bool is_misc(struct piece word)
{
    return piece_consists_of(word, "KUHGgMESp");
}

static bool is_date(struct piece word)
{
    return piece_size(word) == strlen("2000-01-01") && word.start[4] == '-' && piece_consists_of(word, DIGITS "-");
}

static bool is_time(struct piece word)
{
    return piece_ends_with(word, ":") && piece_consists_of((struct piece){word.start, word.end - 1}, DIGITS ".") &&
           piece_find(word, ".");
}

static bool is_event(struct piece word)
{
    return piece_size(word) > 1 && piece_ends_with(word, ":") && !is_time(word);
}

/* At the start of a line, a thread's name such as "dd" ends one column before an address does. */
static bool is_address(struct words words)
{
    size_t least_width = ADDRESS_WIDTH + (words.previous_end == words.line.start);
    return width_of(words) >= least_width && piece_size(words.word) < ADDRESS_WIDTH &&
           piece_consists_of(words.word, HEX_DIGITS);
}

/* A lone number may also be a period, an address or the end of the thread's name. */
static bool is_lone_id(struct words words)
{
    if (!is_id(words.word))
        return false;
    struct piece next = next_word(words).word;
    if (is_cpu(next) || is_time(next) || is_date(next))
        return true;
    return width_of(words) < PERIOD_WIDTH && (width_of(words) >= ID_WIDTH || is_event(next));
}

static void take_ids(struct words *words, struct script_line *line)
{
    struct piece word = words->word;
    const char *slash = piece_find(word, "/");
    if (slash && is_id((struct piece){word.start, slash}) && is_id((struct piece){slash + 1, word.end})) {
        line->pid = extent_of(words->line, word.start, slash);
        line->tid = take(words, (size_t)(slash + 1 - word.start), 0);
    } else if (is_lone_id(*words)) {
        line->tid = take(words, 0, 0);
    }
}

static bool is_period(struct words words, const struct script_line *line)
{
    if (!piece_consists_of(words.word, DIGITS))
        return false;
    if (is_event(next_word(words).word))
        return line->time.size || line->cpu.size || line->pid.size || width_of(words) >= PERIOD_WIDTH;
    return width_of(words) >= PERIOD_WIDTH && !is_address(words);
}

/* One way to read a sample's line. */
struct reading {
    struct script_line line;
    struct words rest;
    bool is_possible;
};

static struct reading read_after_comm(struct piece text, const char *comm_end)
{
    struct piece comm = piece_trim((struct piece){text.start, comm_end});
    struct script_line line = {LINE_SAMPLE, .comm = extent_of(text, comm.start, comm.end)};
    struct words words = words_from(text, comm_end);
    take_ids(&words, &line);
    if (is_cpu(words.word))
        line.cpu = take(&words, 1, 1);
    if (is_misc(words.word) && (line.tid.size || line.cpu.size || (line.comm.size && is_time(next_word(words).word))))
        words = next_word(words);
    if (is_date(words.word))
        words = next_word(next_word(words));
    if (is_time(words.word))
        line.time = take(&words, 0, 1);
    if (is_period(words, &line))
        line.period = take(&words, 0, 0);
    if (is_event(words.word))
        line.event = take(&words, 0, 1);

    line.is_certain = line.time.size || (line.event.size && (line.tid.size || line.period.size || line.cpu.size));
    line.is_aligned = comm_end - text.start == COMM_COLUMNS && is_blank(*text.start) && !is_time(comm) &&
                      !piece_consists_of(comm, DIGITS " /");
    return (struct reading){line, words,
                            words.previous_end != comm_end || !piece_size(words.word) || is_address(words)};
}

static bool is_better(const struct reading *reading, const struct reading *best)
{
    if (!reading->is_possible || !best->is_possible)
        return reading->is_possible;
    if (reading->rest.previous_end != best->rest.previous_end)
        return reading->rest.previous_end > best->rest.previous_end;
    return reading->line.is_aligned && (best->line.comm.size || !best->line.is_certain);
}

/* A thread's name may look like any of the fields. It ends where the fields after it explain most of the line. */
static struct reading read_fields(struct piece text)
{
    struct reading best = read_after_comm(text, text.start);
    for (struct words words = words_from(text, text.start); piece_size(words.word); words = next_word(words)) {
        bool is_long = words.word.end - text.start > COMM_COLUMNS;
        if (is_long && (best.line.is_certain || words.word.end - text.start > LONGEST_COMM))
            break;
        if (is_address(words) && words.previous_end != text.start)
            break;
        struct reading reading = read_after_comm(text, words.word.end);
        if (is_long ? reading.line.time.size || (reading.line.tid.size && reading.line.event.size)
                    : is_better(&reading, &best))
            best = reading;
    }
    return best;
}

static bool begins_detail(struct piece word)
{
    return piece_starts_with(word, "ABI:") || piece_equals(word, "insn:") || piece_equals(word, "ilen:") ||
           piece_equals(word, "IPC:") || (piece_starts_with(word, "0x") && piece_find(word, "/0x"));
}

/* The end of the place that follows an address. */
static const char *end_of_place(struct words words)
{
    bool is_in_module = false;
    for (; piece_size(words.word); words = next_word(words)) {
        if (is_in_module && words.previous_end[-1] == ')' && *words.word.start != '(' && !piece_find(words.word, ")"))
            break;
        if (begins_detail(words.word) || piece_equals(words.word, "=>") || is_address(words))
            break;
        is_in_module |= piece_starts_with(words.word, "(/") || piece_starts_with(words.word, "([");
    }
    return words.previous_end;
}

static void set_place(struct script_line *line, struct words address)
{
    struct piece place = piece_trim((struct piece){address.word.end, end_of_place(next_word(address))});
    line->has_address = true;
    line->address = extent_of(address.line, address.word.start, address.word.end);
    line->place = extent_of(address.line, place.start, place.end);
}

/* Data addresses and weights come before the sample's own address, and a branch's target after it. */
static void find_place(struct script_line *line, struct words rest)
{
    for (struct words words = rest; piece_size(words.word); words = next_word(words)) {
        if (piece_equals(words.word, "=>") && line->has_address)
            return;
        if (!is_address(words))
            continue;
        struct script_line found = *line;
        set_place(&found, words);
        struct piece first = piece_first_word(extent_in(words.line, found.place));
        bool is_payload = piece_starts_with(first, "|") || (piece_find(first, "=") && !piece_find(first, "operator"));
        if (!is_payload && (found.place.size || !line->place.size))
            *line = found;
    }
    /* The columns may have lost their padding on the way. */
    if (!line->has_address && line->is_certain && piece_consists_of(rest.word, HEX_DIGITS) &&
        piece_ends_with(rest.line, ")"))
        set_place(line, rest);
}

/* "  FILE:LINE" or "  MODULE[ADDRESS]". */
static bool is_source(struct piece text)
{
    if (piece_ends_with(text, " (inlined)"))
        text.end -= strlen(" (inlined)");
    if (!piece_starts_with(text, "  ") || piece_size(text) < 3 || is_blank(text.start[2]))
        return false;
    const char *colon = memrchr(text.start, ':', piece_size(text));
    const char *bracket = memrchr(text.start, '[', piece_size(text));
    return (colon && piece_consists_of(piece_first_word((struct piece){colon + 1, text.end}), DIGITS "?")) ||
           (bracket && piece_consists_of(piece_first_word((struct piece){bracket + 1, text.end}), HEX_DIGITS "]"));
}

static bool is_sideband(struct piece text, const struct reading *reading)
{
    const char *mark = piece_find(text, "PERF_RECORD_");
    return mark && (!reading->line.is_certain || mark <= reading->rest.word.start);
}

/* Even if it reads as a sample: a thread's name may begin with '#', but a header's line may hold an event's name. */
static bool is_sure_comment(struct piece text, const struct script_line *line)
{
    return *text.start == '#' &&
           (line->comm.size > COMM_COLUMNS || (piece_starts_with(text, "# ") && !line->time.size));
}

static enum line_kind kind_of_other(struct piece text, const struct reading *reading)
{
    struct piece address, place;
    if (*text.start == '#' && (!reading->is_possible || piece_size(text) == 1 || is_blank(text.start[1])))
        return LINE_COMMENT;
    if (begins_detail(piece_first_word(text)) ||
        (*text.start == '|' && piece_size(text) > 1 && is_digit(text.start[1])))
        return LINE_DETAIL;
    if (reading->line.has_address)
        return LINE_SAMPLE;
    if (is_source(text))
        return LINE_SOURCE;
    if (script_line_split_frame(text, &address, &place) && !reading->line.is_aligned && piece_size(place) &&
        !(reading->is_possible && !piece_size(reading->rest.word) &&
          (reading->line.period.size || reading->line.cpu.size)))
        return LINE_FRAME;
    return reading->is_possible ? LINE_SAMPLE : LINE_UNKNOWN;
}

struct script_line script_line_parse(struct piece line)
{
    struct piece address, place;
    if (!piece_size(line))
        return (struct script_line){LINE_BLANK};
    bool may_be_frame = script_line_split_frame(line, &address, &place);
    if (may_be_frame && *line.start == '\t')
        return (struct script_line){LINE_FRAME};
    struct reading reading = read_fields(line);
    /* After an empty name, a thread's id stands where a frame's address would. */
    if (may_be_frame && address.end - line.start > ADDRESS_WIDTH && !reading.line.is_certain)
        return (struct script_line){LINE_FRAME};
    if (reading.is_possible)
        find_place(&reading.line, reading.rest);
    if (*line.start != '#' && is_sideband(line, &reading))
        return (struct script_line){LINE_SIDEBAND};
    if (is_sure_comment(line, &reading.line))
        return (struct script_line){LINE_COMMENT};
    enum line_kind kind = reading.line.is_certain ? LINE_SAMPLE : kind_of_other(line, &reading);
    return kind == LINE_SAMPLE ? reading.line : (struct script_line){kind};
}
