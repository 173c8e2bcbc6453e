/* The scribe's own state, and its half that begins, flushes and finishes files. */
#pragma once

#include "capture/bpf/catalog.h"
#include "capture/python/scribe.h"
#include "capture/scribe/census.h"
#include "capture/scribe/flight_log.h"
#include "capture/scribe/live_stack.h"
#include "capture/scribe/loss_totals.h"
#include "capture/scribe/overlap.h"
#include "capture/scribe/scribe.h"
#include "capture/scribe/stamp.h"
#include "capture/waiting/ledger.h"
#include "runtime/jit_keeper.h"

/* What belongs to the file that is being written. */
struct piece_state {
    struct recording recording; /* a shallow copy, with build ids and an arena of its own */
    struct map hit_modules;     /* keyed by index */
    size_t announced_modules;
    uint64_t first_sample_time, last_sample_time;
    uint64_t added_bytes, opening_bytes; /* of all its records, and of those that it begins with */
};

struct scribe {
    struct scribe_inputs in;
    struct recording *recording; /* as the file has it */
    struct search_options search;
    struct timeline *timeline;
    struct unwinder *unwinder; /* NULL where samples are stored as they come */
    struct overlap_filter overlap;
    struct waiting_ledger *ledger; /* or NULL */
    struct bpf_catalog *bpf;       /* or NULL */
    struct stamper stamper;
    struct python_scribe *python;
    struct jit_keeper jit_keeper;
    struct census *census;         /* NULL unless there will be several files, or records are overwritten */
    struct flight_log *flight_log; /* or NULL */
    size_t living_modules;         /* when the timeline was last made anew */
    struct piece_state piece;
    struct loss_totals losses;
    struct output records; /* on their way to the writer */
    uint64_t last_time;
    uint64_t lost_in_rings; /* as far as LOST records tell */
    uint64_t overwritten_samples;
    uint64_t flushed_at_ms, trimmed_at_ms;
    bool is_prepared, round_has_records;
    struct live_stack stack;
};

void piece_state_note_times(struct piece_state *piece, uint64_t first, uint64_t last);
void piece_state_clear(struct piece_state *piece);

/* The records that describe what is there already go between these two. */
MUST_USE struct error *scribe_start_file(struct scribe *scribe);
MUST_USE struct error *scribe_end_opening(struct scribe *scribe);

/* Empties `records`. */
MUST_USE struct error *scribe_pass_to_writer(struct scribe *scribe);
MUST_USE struct error *scribe_flush(struct scribe *scribe);

bool scribe_file_is_at_limit(const struct scribe *scribe);
bool scribe_file_is_full(const struct scribe *scribe);
MUST_USE struct error *scribe_finish_file(struct scribe *scribe, bool is_last);

/* Finishes the file between two records, and starts the next with all that is still in force. */
MUST_USE struct error *scribe_switch_file(struct scribe *scribe);
