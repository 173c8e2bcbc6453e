/* What this user has sent of a piece to a store that cannot itself be asked. It is a file under
 * $XDG_STATE_HOME/sear/pushed, locked while it is open, so two processes take turns. */
#pragma once

#include "base/error.h"
#include "store/digest.h"

struct receipt {
    int fd;
    uint64_t start_ns;     /* the time that the piece was sent with; 0 if nothing has been */
    struct digest content; /* of what was being sent */
    uint64_t accepted;     /* parts, which go in order */
    bool is_in_doubt;      /* the next part has left, and no answer has come */
    bool is_complete;
};

/* The destination is any text that tells stores apart. Close it even after a failure. */
MUST_USE struct error *receipt_open(struct receipt *receipt, const char *destination, const struct digest *piece);
MUST_USE struct error *receipt_save(const struct receipt *receipt);
void receipt_close(struct receipt *receipt);

/* Removes those that have not been looked at for a week. */
void receipts_expire(void);
