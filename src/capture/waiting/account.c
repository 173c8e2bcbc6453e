#include "capture/waiting/account.h"

#include "base/clock.h"

enum {
    KEPT_FOR_WAKE_UP = 20 * MILLISECOND, /* the end of a wait that goes on may turn out to be runnable */
    PATIENCE_FOR_RUN_DELAY = 200 * MILLISECOND,
    LONGEST_SWITCH = 10000,
    PATIENCE_FOR_STACK = 2000 * MILLISECOND,
};

struct account *account_new(int32_t pid, int32_t tid, enum thread_activity activity, uint64_t time)
{
    struct account *account = xmalloc(sizeof *account);
    *account = (struct account){.pid = pid,
                                .tid = tid,
                                .activity = activity,
                                .since = time,
                                .booked_until = time,
                                .has_run_delay = activity == ACTIVITY_RUNNABLE};
    return account;
}

void account_free(struct account *account)
{
    vec_free(&account->bookings);
    vec_free(&account->last_chain);
    vec_free(&account->ended);
    vec_free(&account->estimate);
    free(account);
}

static void book(struct account *account, struct booking added)
{
    if (!added.duration)
        return;
    vec_foreach (booking, &account->bookings) {
        if (booking->kind == added.kind && booking->stack == added.stack) {
            booking->duration += added.duration;
            booking->ended_at = max_u64(booking->ended_at, added.ended_at);
            return;
        }
    }
    vec_push(&account->bookings, added);
}

static void book_wait(struct account *account, struct wait wait)
{
    uint32_t stack = wait.stack ? wait.stack : wait.outline;
    book(account, (struct booking){BOOKED_BLOCKED, stack, wait.blocked, wait.ended_at});
    book(account, (struct booking){BOOKED_RUNNABLE, stack, wait.runnable, wait.ended_at});
}

static uint64_t take_until(struct account *account, uint64_t time)
{
    uint64_t duration = time - account->booked_until;
    account->booked_until = time;
    return duration;
}

static void book_until(struct account *account, uint64_t time)
{
    uint64_t duration = take_until(account, time);
    uint32_t stack = account->stack ? account->stack : account->outline;
    if (account->activity == ACTIVITY_RUNNING) {
        account->unsampled += (int64_t)duration;
        account->work += duration;
    } else if (account->activity == ACTIVITY_RUNNABLE) {
        book(account, (struct booking){BOOKED_RUNNABLE, stack, duration, time});
    } else {
        book(account, (struct booking){BOOKED_BLOCKED, stack, duration, time});
    }
}

static void begin(struct account *account, enum thread_activity activity, uint64_t time)
{
    account->activity = activity;
    account->since = time;
    account->outline =
        activity == ACTIVITY_RUNNING || activity == ACTIVITY_UNSURE ? STACK_UNKNOWN : account->next_outline;
    account->stack = account->next_outline = STACK_UNKNOWN;
    account->seems_awake = false;
}

void account_doubt(struct account *account, uint64_t time)
{
    account->unsampled += (int64_t)take_until(account, time);
    account->has_lost = true;
    account->has_run_delay = false;
    begin(account, ACTIVITY_UNSURE, time);
}

static void end_blocking(struct account *account, uint64_t time)
{
    struct wait wait = {
        .ended_at = time, .work_before = account->work, .stack = account->stack, .outline = account->outline};
    bool is_whole = account->booked_until == account->since;
    wait.blocked = take_until(account, time);
    /* The rest of a long wait is not of the kind of a short one, but of a kind of its own. */
    if (!is_whole)
        wait.work_before = UINT64_MAX;
    vec_push(&account->ended, wait);
    account->work = 0;
}

void account_switch(struct account *account, enum thread_activity next, uint64_t time)
{
    if (account->activity == ACTIVITY_UNSURE && next != ACTIVITY_RUNNING)
        account->activity = ACTIVITY_RUNNING;
    else if (account->activity == ACTIVITY_UNSURE)
        account->activity = account->seems_awake ? ACTIVITY_RUNNABLE : ACTIVITY_BLOCKED;

    if ((account->activity == ACTIVITY_RUNNING) == (next == ACTIVITY_RUNNING))
        account_doubt(account, time);
    else if (account->activity == ACTIVITY_BLOCKED)
        end_blocking(account, time);
    else
        book_until(account, time);
    if (account->activity == ACTIVITY_RUNNABLE)
        account->wake_up_delay -= (int64_t)(time - account->since);
    account->switches++;
    begin(account, next, time);
}

void account_add_sample(struct account *account, uint64_t period)
{
    if (account->activity == ACTIVITY_UNSURE)
        account->activity = ACTIVITY_RUNNING;
    account->unsampled -= (int64_t)period;
}

bool account_wants_stack(const struct account *account, uint64_t began_at)
{
    return account->activity != ACTIVITY_RUNNING && account->since <= began_at && account->stack == STACK_UNKNOWN;
}

void account_set_stack(struct account *account, uint32_t stack)
{
    if (account->activity == ACTIVITY_UNSURE)
        account->activity = ACTIVITY_BLOCKED;
    account->stack = stack;
}

/* Only the sum of the delays is known. Each wait gets a share by how much of that sum it could hold.
 * Returns how much of the delay found a place. */
static uint64_t divide_ended_waits(struct account *account, uint64_t delay)
{
    uint64_t room = 0, placed = 0;
    vec_foreach (wait, &account->ended)
        room += min_u64(wait->blocked, delay);
    double part = room > delay ? (double)delay / (double)room : 1;
    vec_foreach (wait, &account->ended) {
        wait->runnable = (uint64_t)((double)min_u64(wait->blocked, delay) * part);
        wait->blocked -= wait->runnable;
        placed += wait->runnable;
        book_wait(account,
                  wait->outline && !account->has_python ? *wait : wait_estimate_add(&account->estimate, *wait));
    }
    account->ended.count = 0;
    return placed;
}

/* The kernel's count and the switches are a little out of step. What is left over fades, so that it cannot add up. */
void account_set_run_delay(struct account *account, uint64_t run_delay)
{
    bool is_comparable = account->has_run_delay && run_delay >= account->run_delay;
    int64_t delay = is_comparable ? account->wake_up_delay + (int64_t)(run_delay - account->run_delay) : 0;
    delay -= (int64_t)divide_ended_waits(account, delay > 0 ? (uint64_t)delay : 0);
    account->wake_up_delay = delay / 2;
    account->run_delay = run_delay;
    account->has_run_delay = true;
}

static void settle_activity(struct account *account, const struct settlement *settlement)
{
    uint64_t open = settlement->time - account->booked_until;
    bool may_get_stack = !account->stack && !account->outline && account->activity != ACTIVITY_RUNNABLE;
    uint64_t patience = settlement->shortest_part + (may_get_stack ? PATIENCE_FOR_STACK : KEPT_FOR_WAKE_UP);
    if (account->activity != ACTIVITY_RUNNING && open < patience && !settlement->is_last)
        return;
    if (account->activity == ACTIVITY_UNSURE && account->seems_awake)
        account->activity = ACTIVITY_RUNNING;
    bool keeps_end = account->activity == ACTIVITY_BLOCKED && !settlement->is_last;
    book_until(account, settlement->time - (keeps_end ? KEPT_FOR_WAKE_UP : 0));
}

/* Up to a period of the running time belongs to the next sample. */
static void settle_unsampled(struct account *account, const struct settlement *settlement)
{
    int64_t excess = account->unsampled - (int64_t)settlement->clock_period;
    if (excess > 0) {
        book(account, (struct booking){account->has_lost ? BOOKED_UNKNOWN : BOOKED_UNSAMPLED, STACK_UNKNOWN,
                                       (uint64_t)excess, settlement->time});
        account->unsampled -= excess;
    }
    account->has_lost = false;
    if (settlement->is_last && account->unsampled > 0) {
        book(account, (struct booking){BOOKED_UNKNOWN, STACK_UNKNOWN, (uint64_t)account->unsampled, settlement->time});
        account->unsampled = 0;
    }
}

/* The clock runs during part of each switch, which the records count as waiting. Where that adds up, the waits
 * give it back. */
static void settle_oversampled(struct account *account, const struct settlement *settlement)
{
    int64_t excess = -account->unsampled - (int64_t)settlement->clock_period;
    uint64_t owed = excess > 0 ? min_u64((uint64_t)excess, account->switches * LONGEST_SWITCH) : 0;
    uint64_t total = 0;
    vec_foreach (booking, &account->bookings)
        total += booking->duration;
    if (owed && owed < total) {
        vec_foreach (booking, &account->bookings) {
            uint64_t share = (uint64_t)((double)booking->duration * (double)owed / (double)total);
            booking->duration -= share;
            account->unsampled += (int64_t)share;
        }
    }
    account->switches = 0;
}

void account_settle(struct account *account, const struct settlement *settlement)
{
    settle_activity(account, settlement);
    settle_unsampled(account, settlement);
    bool is_due = settlement->is_last || settlement->ends_piece;
    if (account->ended.count &&
        (is_due || settlement->time - account->ended.items[0].ended_at > PATIENCE_FOR_RUN_DELAY)) {
        divide_ended_waits(account, 0);
        account->has_run_delay = false;
    }
    for (struct wait wait; wait_estimate_expire(&account->estimate, settlement->time, is_due, &wait);)
        book_wait(account, wait);
    settle_oversampled(account, settlement);
    if (settlement->is_last)
        account->estimate.count = 0;
}

void account_renumber(struct account *account, struct renumbering renumbering)
{
    account->stack = renumbering.apply(renumbering.context, account->stack);
    account->outline = renumbering.apply(renumbering.context, account->outline);
    account->next_outline = renumbering.apply(renumbering.context, account->next_outline);
    vec_foreach (booking, &account->bookings)
        booking->stack = renumbering.apply(renumbering.context, booking->stack);
    vec_foreach (wait, &account->ended)
        wait_renumber(wait, renumbering);
    wait_estimate_renumber(&account->estimate, renumbering);
}
