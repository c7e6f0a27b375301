/* Scalar arithmetic, and the folding and ranges that must agree with it. */
#include "ir/code/intrinsic.h"
#include "ir/code/walk.h"
#include "ir/graph/verify.h"
#include "ir/interpret/interval.h"
#include "tests/unit/suites.h"

static const int32_t edges[] = {INT32_MIN, -65536, -33, -2, -1,    0,        1,
                                2,         5,      31,  32, 65536, INT32_MAX};

START_TEST(integers_follow_java) {
    ck_assert_int_eq(mr_divide(INT32_MIN, -1), INT32_MIN);
    ck_assert_int_eq(mr_remainder(INT32_MIN, -1), 0);
    ck_assert_int_eq(mr_remainder(-7, 2), -1);
    ck_assert_int_eq(mr_shift_left(1, 33), 2);
    ck_assert_int_eq(mr_shift_right(-8, -31), -4);
    ck_assert_int_eq(mr_to_int(NAN), 0);
    ck_assert_int_eq(mr_to_int(INFINITY), INT32_MAX);
    ck_assert_int_eq(mr_to_int(-3e9F), INT32_MIN);
}
END_TEST

START_TEST(floats_round_and_compare) {
    ck_assert_float_eq(mr_round(-2.5F), -2);
    ck_assert_float_eq(mr_round(0.49999997F), 0);
    ck_assert_float_eq(mr_round(8388609), 8388609);
    ck_assert_float_nan(mr_minimum(1, NAN));
    ck_assert_float_nan(mr_maximum(NAN, 1));
}
END_TEST

static void check_ranges(IrOperation operation, size_t first, size_t second) {
    const IrInterval range =
        ir_interval_apply(operation, (IrInterval){edges[first], edges[first + 2]},
                          (IrInterval){edges[second], edges[second + 1]});
    for (size_t i = first; i <= first + 2; i++) {
        for (size_t j = second; j <= second + 1; j++) {
            if ((operation == IR_DIVIDE || operation == IR_REMAINDER) && edges[j] == 0)
                continue;
            const int32_t result = ir_operation_apply(operation, IR_INT, (MrNumber){.i = edges[i]},
                                                      (MrNumber){.i = edges[j]})
                                       .i;
            ck_assert(!ir_interval_within(range, INT32_MIN, INT32_MAX) ||
                      (result >= range.low && result <= range.high));
        }
    }
}

START_TEST(ranges_hold_every_result) {
    for (IrOperation operation = 0; operation < IR_OPERATION_COUNT; operation++) {
        if (ir_operation_info(operation)->arity != 2 || !ir_operation_takes(operation, IR_INT) ||
            ir_is_check(operation) || operation == IR_CONFINE)
            continue;
        for (size_t first = 0; first + 2 < G_N_ELEMENTS(edges); first++)
            for (size_t second = 0; second + 1 < G_N_ELEMENTS(edges); second++)
                check_ranges(operation, first, second);
    }
}
END_TEST

START_TEST(folding_keeps_the_value) {
    g_autoptr(Arena) arena = arena_new();
    const IrVariable *x = ir_scalar(arena, "x", IR_INT);
    for (size_t i = 0; i < G_N_ELEMENTS(edges); i++) {
        const int32_t c = edges[i];
        const IrExpression *shifted =
            ir_binary(arena, IR_SUBTRACT, ir_read(arena, x), ir_int(arena, c));
        const IrExpression *whole = ir_binary(
            arena, IR_ADD, ir_binary(arena, IR_MULTIPLY, ir_int(arena, c), shifted), shifted);
        for (size_t j = 0; j < G_N_ELEMENTS(edges); j++) {
            GHashTable *values = arena_map(arena, NULL, NULL);
            g_hash_table_insert(values, (gpointer)x, (gpointer)ir_int(arena, edges[j]));
            const int32_t difference = mr_subtract(edges[j], c);
            ck_assert(
                ir_is_int(ir_rewrite_expression(&(IrRewriter){arena, .values = values}, whole),
                          mr_add(mr_multiply(c, difference), difference)));
        }
    }
}
END_TEST

START_TEST(the_verifier_finds_faults) {
    g_autoptr(Arena) arena = arena_new();
    IrBlock sound = {0};
    const IrVariable *x = ir_let(arena, &sound, "x", ir_int(arena, 1));
    ck_assert_ptr_null(ir_verify_block(sound, NULL));
    IrBlock unscoped = {0};
    ir_assign(arena, &unscoped, x, NULL, ir_int(arena, 2));
    ck_assert_str_eq(ir_verify_block(unscoped, NULL), "a local is used outside its scope");
    ir_assign(arena, &sound, x, NULL, ir_float(arena, 2));
    ck_assert_str_eq(ir_verify_block(sound, NULL), "an access has the wrong type");
}
END_TEST

START_TEST(the_verifier_checks_intrinsics) {
    g_autoptr(Arena) arena = arena_new();
    const IrArgument zero = {.value = ir_int(arena, 0)};
    const IrArgument slots = {ir_array(arena, "slots", IR_WORD, IR_REFERENCE, 1), zero.value};
    const IrArgument table = {ir_table(arena, "table", IR_WORD, NULL, 0), zero.value};
    const struct {
        IrArgument arguments[3];
        int count;
        bool is_right;
    } calls[] = {{{slots, table}, 2, true},
                 {{table, slots}, 2, false},
                 {{slots, zero}, 2, false},
                 {{slots}, 1, false},
                 {{slots, slots, zero}, 3, false}};
    for (size_t i = 0; i < G_N_ELEMENTS(calls); i++) {
        IrBlock block = {0};
        ir_intrinsic(arena, &block, IR_LEARN_FAULT, calls[i].arguments, calls[i].count);
        ck_assert_pstr_eq(ir_verify_block(block, NULL),
                          calls[i].is_right ? NULL : "an intrinsic has the wrong arguments");
    }
}
END_TEST

TCase *arithmetic_tests(void) {
    TCase *tests = tcase_create("arithmetic");
    tcase_add_test(tests, integers_follow_java);
    tcase_add_test(tests, floats_round_and_compare);
    tcase_add_test(tests, ranges_hold_every_result);
    tcase_add_test(tests, folding_keeps_the_value);
    tcase_add_test(tests, the_verifier_finds_faults);
    tcase_add_test(tests, the_verifier_checks_intrinsics);
    return tests;
}
