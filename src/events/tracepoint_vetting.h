/* libtraceevent's parser crashes or spins on many a malformed format, so it meets each in another process first.
 * These calls are serial in the sense of tracepoint_printer.h, and leave the printer as it was. */
#pragma once

#include "events/tracepoint_printer.h"

enum format_verdict {
    FORMAT_UNJUDGED,
    FORMAT_UNUSABLE,
    FORMAT_FIELDS_ONLY,
    FORMAT_USABLE
};

/* A verdict for each stored format, for the caller to free. It takes one process, and all are open if that dies. */
NEVER_NULL enum format_verdict *vet_all_formats(struct tracepoint_printer *printer, const struct tracing_data *data);

/* What the library may be given, after settling a verdict that is open. The caller frees the text, which is NULL if
 * the format is unusable. */
struct format_source vet_format(struct tracepoint_printer *printer, const struct stored_format *stored,
                                enum format_verdict verdict);
