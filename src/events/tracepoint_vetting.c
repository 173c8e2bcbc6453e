#include "events/tracepoint_vetting.h"

#include "base/text.h"
#include "base/trial.h"

#define FORMAT_SIZE_LIMIT (128 << 10)
#define NESTING_LIMIT 100
#define PRINT_FORMAT_LABEL "\nprint fmt:"

/* The parser recurses at each bracket, and the thread that uses a format may have less stack than its trial had. */
static bool is_shallow(const char *text)
{
    for (int depth = 0; *text; text++) {
        depth += (*text == '(') - (*text == ')' && depth > 0);
        if (depth > NESTING_LIMIT)
            return false;
    }
    return true;
}

/* Whether each use of the function goes on as `arguments` does, and then with an array of the payload alone. */
static bool is_given_only_arrays(const char *text, const char *function, const char *arguments)
{
    AUTO_FREE char *call = xasprintf("%s%s__get_dynamic_array(", function, arguments);
    while ((text = strstr(text, function))) {
        if (!text_starts_with(text, call))
            return false;
        text += strlen(call);
        text += strspn(text, "abcdefghijklmnopqrstuvwxyz0123456789_");
        if (!text_starts_with(text, "),") && !text_starts_with(text, "))"))
            return false;
    }
    return true;
}

/* Two functions of the library's plugins take any number for a pointer, and a parsed call does not tell its name. */
static bool may_be_parsed(const char *text)
{
    return is_shallow(text) && is_given_only_arrays(text, "scsi_trace_parse_cdb", "(p, ") &&
           is_given_only_arrays(text, "__le16_to_cpup", "((__le16 *)");
}

static struct format_source make_source(const struct stored_format *stored, enum format_verdict verdict)
{
    struct format_source source = {stored->id, stored->system, .has_print_format = verdict == FORMAT_USABLE};
    if (verdict == FORMAT_UNUSABLE)
        return source;
    AUTO_FREE char *text =
        xstrndup((const char *)stored->text.at, min_u64(cursor_left(&stored->text), FORMAT_SIZE_LIMIT));
    const char *label = strstr(text, PRINT_FORMAT_LABEL);
    int length = label ? (int)(label - text) : 0;
    source.text =
        source.has_print_format ? TAKE(text) : xasprintf("%.*s" PRINT_FORMAT_LABEL " \"\", 0\n", length, text);
    return source;
}

static bool deserves(struct tracepoint_printer *printer, const struct stored_format *stored,
                     enum format_verdict verdict)
{
    struct format_source source = make_source(stored, verdict);
    struct tep_event *event =
        stored->id <= UINT16_MAX && may_be_parsed(source.text) ? printer_add(printer, &source) : NULL;
    free(source.text);
    return event && (uint64_t)event->id == stored->id && guard_accepts_fields(event) &&
           (!source.has_print_format || guard_accepts_print_format(event, NULL));
}

struct hearing {
    struct tracepoint_printer *printer;
    const struct stored_format *formats;
    size_t count;
    enum format_verdict best; /* the first that is considered */
};

static void judge(const void *context, void *result)
{
    const struct hearing *hearing = context;
    enum format_verdict *verdicts = result;
    for (size_t i = 0; i < hearing->count; i++) {
        verdicts[i] = hearing->best;
        while (verdicts[i] > FORMAT_UNUSABLE && !deserves(hearing->printer, &hearing->formats[i], verdicts[i]))
            verdicts[i]--;
    }
    /* Some damage shows only now. */
    printer_free(hearing->printer);
}

enum format_verdict *vet_all_formats(struct tracepoint_printer *printer, const struct tracing_data *data)
{
    const struct hearing hearing = {printer, data->formats.items, data->formats.count, FORMAT_USABLE};
    enum format_verdict *verdicts = xcalloc(hearing.count + 1, sizeof *verdicts);
    if (!trial_run(judge, &hearing, verdicts, hearing.count * sizeof *verdicts))
        memset(verdicts, 0, hearing.count * sizeof *verdicts);
    return verdicts;
}

struct format_source vet_format(struct tracepoint_printer *printer, const struct stored_format *stored,
                                enum format_verdict verdict)
{
    struct hearing hearing = {printer, stored, 1, FORMAT_USABLE};
    for (; verdict == FORMAT_UNJUDGED && hearing.best > FORMAT_UNUSABLE; hearing.best--)
        if (!trial_run(judge, &hearing, &verdict, sizeof verdict))
            verdict = FORMAT_UNJUDGED;
    return make_source(stored, verdict == FORMAT_UNJUDGED ? FORMAT_UNUSABLE : verdict);
}
