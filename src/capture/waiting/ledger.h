/* Keeps an account for each thread from the records of a capture, and writes them out about ten times a second. */
#pragma once

#include "capture/python/watch.h"
#include "capture/sampling/batch.h"
#include "capture/scribe/live_stack.h"
#include "capture/waiting/samples.h"

/* All of it must outlive the ledger. */
struct waiting_ledger_inputs {
    const struct counters *counters;
    struct python_watch *python; /* or NULL */
    struct output *out;          /* gets the samples */
    struct waiting_totals *totals;

    /* Makes a chain of at most WAITING_CHAIN_LIMIT entries, which lasts until the next call. */
    const struct live_stack *(*unwind)(void *context, const struct sample_fields *sample);
    void *context;
};

struct waiting_ledger;

/* NULL unless waits are recorded. The functions below accept that. */
struct waiting_ledger *waiting_ledger_new(const struct waiting_ledger_inputs *inputs);
void waiting_ledger_free(struct waiting_ledger *ledger);

/* Show it every record, in time order, before that is written or changes any mappings.
 * True for a record that was only the ledger's, and does not belong in the file. */
bool waiting_ledger_takes(struct waiting_ledger *ledger, const struct batch_entry *entry, const struct record *record);

/* Show it the chain of each other sample too, since a preemption may follow from the same interrupt. */
void waiting_ledger_note_chain(struct waiting_ledger *ledger, const struct sample_fields *sample,
                               const struct live_stack *stack);

/* Writes what is known. No later sample has a time before that of the last record so far. */
void waiting_ledger_settle(struct waiting_ledger *ledger);

/* Writes the waits that have ended, also those that were kept in hope of a stack. */
void waiting_ledger_end_piece(struct waiting_ledger *ledger);

/* For a new file: forgets the stacks that no thread holds, and makes the addresses in the others keys of the map. */
void waiting_ledger_carry_over(struct waiting_ledger *ledger, struct map *addresses);
