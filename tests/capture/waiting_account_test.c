#include "capture/waiting/account.h"

#include "unit.h"

#define US UINT64_C(1000)
#define MS (1000 * US)
#define PERIOD (250 * US)

enum {
    FIRST = 1,
    SECOND
};

struct scene {
    struct account *account;
    uint64_t time;
};

static struct scene begin_scene(void)
{
    struct scene scene = {account_new(1, 1, ACTIVITY_RUNNING, MS), MS};
    account_set_run_delay(scene.account, 0);
    return scene;
}

/* Runs, with samples for all of that time, and then leaves the CPU. */
static void run_and_wait(struct scene *scene, uint64_t work, enum thread_activity activity, uint64_t wait,
                         uint32_t caught_stack)
{
    account_add_sample(scene->account, work);
    account_switch(scene->account, activity, scene->time += work);
    if (caught_stack)
        account_set_stack(scene->account, caught_stack);
    account_switch(scene->account, ACTIVITY_RUNNING, scene->time += wait);
}

static void end_scene(const struct scene *scene)
{
    account_settle(scene->account, &(struct settlement){scene->time, PERIOD, 50 * MS, true});
}

static uint64_t booked(const struct scene *scene, enum booking_kind kind, uint32_t stack)
{
    vec_foreach (booking, &scene->account->bookings)
        if (booking->kind == kind && booking->stack == stack)
            return booking->duration;
    return 0;
}

static void a_caught_wait_stands_only_for_waits_of_its_length(UNUSED void **state)
{
    struct scene scene = begin_scene();
    for (int round = 0; round < 100; round++) {
        run_and_wait(&scene, 50 * US, ACTIVITY_BLOCKED, 100 * US, round % 10 == 5 ? FIRST : STACK_UNKNOWN);
        run_and_wait(&scene, 50 * US, ACTIVITY_BLOCKED, 2 * MS, SECOND);
        run_and_wait(&scene, 50 * US, ACTIVITY_BLOCKED, 5 * US, STACK_UNKNOWN);
    }
    end_scene(&scene);
    assert_int_equal(booked(&scene, BOOKED_BLOCKED, FIRST), 10 * MS);
    assert_int_equal(booked(&scene, BOOKED_BLOCKED, SECOND), 200 * MS);
    assert_int_equal(booked(&scene, BOOKED_BLOCKED, STACK_UNKNOWN), 500 * US);
    account_free(scene.account);
}

static void a_long_wait_that_was_missed_borrows_no_stack(UNUSED void **state)
{
    struct scene scene = begin_scene();
    run_and_wait(&scene, MS, ACTIVITY_BLOCKED, 100 * MS, STACK_UNKNOWN);
    run_and_wait(&scene, MS, ACTIVITY_BLOCKED, 100 * MS, FIRST);
    end_scene(&scene);
    assert_int_equal(booked(&scene, BOOKED_BLOCKED, FIRST), 100 * MS);
    assert_int_equal(booked(&scene, BOOKED_BLOCKED, STACK_UNKNOWN), 100 * MS);
    account_free(scene.account);
}

static void a_stack_counts_only_if_the_thread_held_still_while_it_was_read(UNUSED void **state)
{
    struct scene scene = begin_scene();
    account_switch(scene.account, ACTIVITY_BLOCKED, 2 * MS);
    assert_true(account_wants_stack(scene.account, 3 * MS));
    account_switch(scene.account, ACTIVITY_RUNNING, 4 * MS);
    assert_false(account_wants_stack(scene.account, 3 * MS));
    account_switch(scene.account, ACTIVITY_BLOCKED, 5 * MS);
    assert_false(account_wants_stack(scene.account, 3 * MS));
    account_doubt(scene.account, 7 * MS);
    assert_false(account_wants_stack(scene.account, 6 * MS));
    account_free(scene.account);
}

static void run_delay_beyond_the_preemptions_is_the_end_of_a_wait(UNUSED void **state)
{
    struct scene scene = begin_scene();
    run_and_wait(&scene, MS, ACTIVITY_RUNNABLE, 4 * MS, STACK_UNKNOWN);
    run_and_wait(&scene, MS, ACTIVITY_BLOCKED, 10 * MS, FIRST);
    account_set_run_delay(scene.account, 7 * MS);
    end_scene(&scene);
    assert_int_equal(booked(&scene, BOOKED_RUNNABLE, STACK_UNKNOWN), 4 * MS);
    assert_int_equal(booked(&scene, BOOKED_RUNNABLE, FIRST), 3 * MS);
    assert_int_equal(booked(&scene, BOOKED_BLOCKED, FIRST), 7 * MS);
    account_free(scene.account);
}

static void time_between_two_switches_that_do_not_pair_is_unknown(UNUSED void **state)
{
    struct scene scene = begin_scene();
    account_switch(scene.account, ACTIVITY_BLOCKED, scene.time);
    account_set_stack(scene.account, FIRST);
    account_switch(scene.account, ACTIVITY_BLOCKED, scene.time += 30 * MS);
    end_scene(&scene);
    assert_int_equal(booked(&scene, BOOKED_UNKNOWN, STACK_UNKNOWN), 30 * MS);
    assert_int_equal(booked(&scene, BOOKED_BLOCKED, FIRST), 0);
    account_free(scene.account);
}

static void a_missed_wait_is_kept_for_a_stack_only_until_its_piece_ends(UNUSED void **state)
{
    struct scene scene = begin_scene();
    run_and_wait(&scene, MS, ACTIVITY_BLOCKED, 2 * MS, STACK_UNKNOWN);
    account_set_run_delay(scene.account, 0);
    account_settle(scene.account, &(struct settlement){scene.time, PERIOD, 50 * MS});
    assert_int_equal(booked(&scene, BOOKED_BLOCKED, STACK_UNKNOWN), 0);
    account_settle(scene.account, &(struct settlement){scene.time, PERIOD, 50 * MS, .ends_piece = true});
    assert_int_equal(booked(&scene, BOOKED_BLOCKED, STACK_UNKNOWN), 2 * MS);
    account_free(scene.account);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_caught_wait_stands_only_for_waits_of_its_length),
        cmocka_unit_test(a_long_wait_that_was_missed_borrows_no_stack),
        cmocka_unit_test(a_stack_counts_only_if_the_thread_held_still_while_it_was_read),
        cmocka_unit_test(run_delay_beyond_the_preemptions_is_the_end_of_a_wait),
        cmocka_unit_test(time_between_two_switches_that_do_not_pair_is_unknown),
        cmocka_unit_test(a_missed_wait_is_kept_for_a_stack_only_until_its_piece_ends),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
