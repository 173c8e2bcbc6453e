/* Unwinds a sample in the mappings of its thread, for the recorder and the reader alike. */
#pragma once

#include "timeline/timeline.h"
#include "unwind/unwind.h"

/* As unwind(). A thread that is in the middle of an exec has no user stack, so it gives depth 0 and no truncation. */
struct unwind_result thread_unwind(struct unwinder *unwinder, enum arch arch, const struct sample_fields *sample,
                                   const struct thread_state *thread, uint64_t *addresses, size_t capacity);

/* The same, with unwind_input.keeps_to_chain. */
struct unwind_result thread_unwind_chain(struct unwinder *unwinder, enum arch arch, const struct sample_fields *sample,
                                         const struct thread_state *thread, uint64_t *addresses, size_t capacity);

/* As unwind_check_chain(). */
struct unwind_result thread_check_chain(struct unwinder *unwinder, enum arch arch, const struct thread_state *thread,
                                        const uint64_t *chain, size_t size);
