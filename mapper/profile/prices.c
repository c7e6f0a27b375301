#include "mapper/profile/prices.h"

enum { HOST_MHZ = 3000, ASSUMED_CORES = 4 };

typedef enum {
    AS_IT_IS,
    IN_CYCLES,
    IN_ISSUES, /* on a GPU, the cycles that a unit takes to start a warp's instruction */
} Scale;

/* What is assumed for the host, a CPU and a GPU; 0 where the figure does not apply. */
static const struct {
    const char *key;
    Scale scale;
    double assumed[MR_DEVICE_GPU + 1];
} figures[FIGURE_COUNT] = {
    [FIGURE_MULTIPLY_ADD] = {"multiply_add_ns", IN_ISSUES, {1, 0.5, 1}},
    [FIGURE_MIXED] = {"mixed_arithmetic_ns", IN_ISSUES, {0, 0.5, 0}},
    [FIGURE_DOUBLE_FACTOR] = {"double_factor", AS_IT_IS, {0, 2, 32}},
    [FIGURE_LATENCY] = {"latency_ns", IN_CYCLES, {4, 4, 4}},
    [FIGURE_INTEGER] = {"integer_ns", IN_ISSUES, {0.3, 0.5, 1}},
    [FIGURE_DIVISION] = {"division_ns", IN_ISSUES, {4, 8, 5}},
    [FIGURE_INTEGER_DIVISION] = {"integer_division_ns", IN_ISSUES, {8, 80, 20}},
    [FIGURE_SINE] = {"sine_ns", IN_ISSUES, {25, 40, 24}},
    [FIGURE_ARCTANGENT] = {"arctangent_ns", IN_ISSUES, {50, 50, 24}},
    [FIGURE_EXPONENTIAL] = {"exponential_ns", IN_ISSUES, {20, 30, 24}},
    [FIGURE_LOAD] = {"load_ns", IN_CYCLES, {0.5, 0.5, 1}},
    [FIGURE_STORE] = {"store_ns", IN_CYCLES, {1, 1, 0}},
    [FIGURE_GATHER] = {"gather_ns", IN_CYCLES, {1, 16, 0}},
    [FIGURE_FIRST_CACHE_BYTES] = {"first_cache_bytes", AS_IT_IS, {0, 32 << 10, 0}},
    [FIGURE_SECOND_CACHE] = {"second_cache_ns", IN_CYCLES, {0, 2, 0}},
    [FIGURE_STREAM] = {"stream_ns", AS_IT_IS, {0.3, 3, 0}},
    [FIGURE_TRANSPOSE_IN] = {"transpose_in_ns", AS_IT_IS, {0, 4, 0}},
    [FIGURE_TRANSPOSE_OUT] = {"transpose_out_ns", AS_IT_IS, {0, 4, 0}},
    [FIGURE_MEMORY_LATENCY] = {"memory_latency_ns", IN_CYCLES, {0, 0, 600}},
    [FIGURE_BARRIER] = {"barrier_ns", IN_CYCLES, {0, 40, 40}},
    [FIGURE_LAUNCH] = {"launch_ns", AS_IT_IS, {0, 10000, 5000}},
    [FIGURE_WAIT] = {"wait_ns", AS_IT_IS, {0, 20000, 20000}},
    [FIGURE_CONCURRENT_KERNELS] = {"concurrent_kernels", AS_IT_IS, {0, 2, 4}},
    [FIGURE_IDLE_WATTS] = {"idle_watts", AS_IT_IS, {0, 10, 10}},
    [FIGURE_BUSY_WATTS] = {"busy_watts", AS_IT_IS, {0, 8, 4}}, /* above that, for each unit */
    [FIGURE_CORE_WATTS] = {"core_watts", AS_IT_IS, {8}},
    [FIGURE_CORES] = {"cores", AS_IT_IS, {ASSUMED_CORES}},
    [FIGURE_CALL] = {"call_ns", AS_IT_IS, {30}},
    [FIGURE_HAND_OVER] = {"hand_over_ns", AS_IT_IS, {10000}},
    [FIGURE_PRINT_TEXT] = {"print_text_ns", AS_IT_IS, {20}},
    [FIGURE_PRINT_INT] = {"print_int_ns", AS_IT_IS, {20}},
    [FIGURE_PRINT_FLOAT] = {"print_float_ns", AS_IT_IS, {150}},
    [FIGURE_READ] = {"read_ns", AS_IT_IS, {0.5}},
    [FIGURE_MAP] = {"map_ns", AS_IT_IS, {0.15}},
    [FIGURE_WRITE] = {"write_ns", AS_IT_IS, {1.5}},
};

const char *mapper_figure_key(Figure figure) {
    return figures[figure].key;
}

bool mapper_figure_applies(Figure figure, MrDeviceKind kind) {
    return figures[figure].assumed[kind] > 0;
}

static double assumed_for_device(const Profile *profile, Figure figure) {
    const MrDeviceModel *model = &profile->model;
    const double value = figures[figure].assumed[model->kind];
    const double cycle = 1000 / (double)model->clock_mhz;
    if (figure == FIGURE_MIXED && value)
        return profile->device[FIGURE_MULTIPLY_ADD];
    if (figure == FIGURE_BUSY_WATTS)
        return profile->device[FIGURE_IDLE_WATTS] + value * (double)model->compute_units;
    if (figures[figure].scale == IN_ISSUES && model->kind == MR_DEVICE_GPU)
        return value * cycle * (double)model->warp_width / (double)model->lanes_per_unit;
    return figures[figure].scale == AS_IT_IS ? value : value * cycle;
}

void mapper_assume_figures(Profile *profile) {
    const MrDeviceModel *model = &profile->model;
    if (model->kind == MR_DEVICE_CPU && !profile->host[FIGURE_CORES])
        profile->host[FIGURE_CORES] = (double)model->compute_units;
    if (profile->device[FIGURE_BUSY_WATTS] && !profile->device[FIGURE_IDLE_WATTS])
        profile->device[FIGURE_IDLE_WATTS] = profile->device[FIGURE_BUSY_WATTS] / 8;
    const double cycle =
        1000 / (model->kind == MR_DEVICE_CPU ? (double)model->clock_mhz : HOST_MHZ);
    for (Figure figure = 0; figure < FIGURE_COUNT; figure++) {
        if (!profile->device[figure])
            profile->device[figure] = assumed_for_device(profile, figure);
        if (!profile->host[figure])
            profile->host[figure] = figures[figure].assumed[MR_DEVICE_HOST] *
                                    (figures[figure].scale == AS_IT_IS ? 1 : cycle);
    }
}

const char *mapper_power_source_name(PowerSource source) {
    static const char *const names[] = {"assumed", "data sheet", "measured"};
    return names[source];
}
