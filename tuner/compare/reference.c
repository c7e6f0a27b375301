#include "tuner/compare/reference.h"

#include "runtime/base/support.h"

#include <signal.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <unistd.h>

enum {
    MOST_VARIANTS = 32,
    SPREADS_IN_A_BOUND = 4,
    SLOWEST_VARIANT = 20, /* times the interpreter's time; noise can keep a loop from ending */
};

static const double uncertain_share = 0.1;

const char reference_label[] = "interpreter";

struct Bounds {
    GArray *values;  /* NULL for a node that is no writer, and for what several writers share */
    double *spreads; /* INFINITY where rounding decides all, even whether it is a number */
    bool is_text, has_uncertain_length;
};

static const char *label_of(int variant) {
    return !variant ? reference_label : variant % 2 ? "odd" : "even";
}

static pid_t start_variant(const Reference *reference, int variant) {
    const Outputs *outputs = &reference->outputs;
    const pid_t child = outputs_fork(outputs, label_of(variant), reference->input);
    if (child != 0)
        return child;
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    const rlim_t seconds = (rlim_t)(SLOWEST_VARIANT * reference->seconds) + 2;
    if (variant)
        setrlimit(RLIMIT_CPU, &(struct rlimit){seconds, seconds});
    GPtrArray *words = arena_list(outputs->arena);
    g_ptr_array_add(words, "millrace");
    g_ptr_array_extend(words, (GPtrArray *)reference->arguments, NULL, NULL);
    outputs_add_options(outputs, label_of(variant), words);
    g_ptr_array_add(words, "--device=host");
    g_ptr_array_add(words, NULL);
    perturber_choose(reference->interpreter->perturber, variant);
    const int status =
        reference->runs_in_folder && chdir(outputs->folder) != 0
            ? MR_EXIT_FAULT
            : mr_main(&reference->interpreter->program, (int)words->len - 1, (char **)words->pdata);
    fflush(NULL);
    _exit(status);
}

/* Reads an output and removes its file, so that a later run that fails cannot seem to have it. */
static GArray *take_output(const Outputs *outputs, int variant, int32_t id) {
    const char *path = outputs_path(outputs, label_of(variant), id);
    const bool is_output =
        id == OUTPUT_PRINTED || ir_graph_node(outputs->graph, id)->kind == MR_WRITER;
    GArray *values = is_output ? outputs_read(outputs, id, path) : NULL;
    if (values)
        unlink(path);
    return values;
}

void reference_start(Reference *reference) {
    const Outputs *outputs = &reference->outputs;
    const double start = mr_seconds();
    reference->status = outputs_wait(start_variant(reference, 0));
    reference->seconds = mr_seconds() - start;
    reference->bounds = ARENA_ARRAY(outputs->arena, Bounds, outputs->graph->nodes->len + 1);
    GPtrArray *arrays = arena_list(outputs->arena);
    g_ptr_array_set_free_func(arrays, (GDestroyNotify)g_array_unref);
    for (int32_t id = OUTPUT_PRINTED; id < (int32_t)outputs->graph->nodes->len; id++) {
        GArray *values = take_output(outputs, 0, id);
        if (!values)
            continue;
        g_ptr_array_add(arrays, values);
        reference->bounds[id + 1] =
            (Bounds){values, ARENA_ARRAY(outputs->arena, double, values->len),
                     .is_text = id == OUTPUT_PRINTED};
    }
}

static bool is_character(const Bounds *bounds, double value) {
    return bounds->is_text && outputs_is_character(value);
}

static double distance_at(const Bounds *bounds, const GArray *other, guint index) {
    const double wanted = g_array_index(bounds->values, double, index);
    const double got = g_array_index(other, double, index);
    if (got == wanted || (isnan(got) && isnan(wanted)))
        return 0;
    return isfinite(got - wanted) && !is_character(bounds, got) && !is_character(bounds, wanted)
               ? fabs(got - wanted)
               : INFINITY;
}

static bool is_uncertain(const Bounds *bounds, guint index, double distance) {
    return distance > 0 &&
           !(distance <= uncertain_share * fabs(g_array_index(bounds->values, double, index)) &&
             isfinite(distance));
}

/* Where rounding decides how much is written, the values after the first that it changes much may
 * be out of step. A variant that failed only tells of what it wrote. */
static void widen(Bounds *bounds, const GArray *variant, bool has_ended_alike) {
    const bool is_shifted = has_ended_alike && variant->len != bounds->values->len;
    bounds->has_uncertain_length |= is_shifted;
    bool is_out_of_step = false;
    for (guint i = 0; i < bounds->values->len && (is_shifted || i < variant->len); i++) {
        const double distance = i < variant->len ? distance_at(bounds, variant, i) : INFINITY;
        is_out_of_step |= is_shifted && is_uncertain(bounds, i, distance);
        bounds->spreads[i] = is_out_of_step ? INFINITY : fmax(bounds->spreads[i], distance);
    }
}

static void run_pair(Reference *reference) {
    const Outputs *outputs = &reference->outputs;
    const pid_t children[] = {start_variant(reference, reference->variants + 1),
                              start_variant(reference, reference->variants + 2)};
    for (int i = 0; i < 2; i++) {
        const bool has_ended_alike = outputs_wait(children[i]) == reference->status;
        reference->variants++;
        for (int32_t id = OUTPUT_PRINTED; id < (int32_t)outputs->graph->nodes->len; id++) {
            g_autoptr(GArray) values = take_output(outputs, reference->variants, id);
            if (values && reference->bounds[id + 1].values)
                widen(&reference->bounds[id + 1], values, has_ended_alike);
        }
    }
}

/* A value that has no certain digit may be a ratio whose divisor can be 0. */
static bool is_within(const Bounds *bounds, const GArray *got, guint index) {
    const double spread = bounds->spreads[index];
    return distance_at(bounds, got, index) <= SPREADS_IN_A_BOUND * spread ||
           (!isfinite(g_array_index(got, double, index)) &&
            spread > fabs(g_array_index(bounds->values, double, index)));
}

/* Gives the first index from `start` on that is out of bounds, or the shorter length. */
static guint skip_agreeing(const Bounds *bounds, const GArray *got, guint start) {
    while (start < MIN(got->len, bounds->values->len) && is_within(bounds, got, start))
        start++;
    return start;
}

static void count(Tally *tally, const Bounds *bounds, const GArray *got) {
    for (guint i = 0; i < bounds->values->len; i++) {
        if (is_character(bounds, g_array_index(bounds->values, double, i)))
            continue;
        const bool differs = i >= got->len || distance_at(bounds, got, i) > 0;
        tally->values++;
        tally->rounded += differs;
        tally->uncertain +=
            differs && is_uncertain(bounds, i, SPREADS_IN_A_BOUND * bounds->spreads[i]);
    }
}

const char *reference_compare_file(Reference *reference, int32_t id, const char *path) {
    const Bounds *bounds = &reference->bounds[id + 1];
    if (!bounds->values)
        return NULL;
    g_autoptr(GArray) got = outputs_read(&reference->outputs, id, path);
    if (!got)
        return "the whole";
    for (guint index = 0;; run_pair(reference)) {
        index = skip_agreeing(bounds, got, index);
        if (index == MIN(got->len, bounds->values->len) &&
            (got->len == bounds->values->len || bounds->has_uncertain_length))
            break;
        if (reference->variants == MOST_VARIANTS)
            return outputs_describe(&reference->outputs, id, got, bounds->values, index);
    }
    count(&reference->tally, bounds, got);
    return NULL;
}

const char *reference_compare_run(Reference *reference, const char *label) {
    const Outputs *outputs = &reference->outputs;
    for (int32_t id = OUTPUT_PRINTED; id < (int32_t)outputs->graph->nodes->len; id++) {
        const char *place = reference_compare_file(reference, id, outputs_path(outputs, label, id));
        if (!place)
            continue;
        const char *file =
            id == OUTPUT_PRINTED ? "what it prints" : ir_graph_node(outputs->graph, id)->file;
        return arena_format(outputs->arena, "%s of %s differs", place,
                            g_str_equal(file, "-") ? "the output" : file);
    }
    return NULL;
}
