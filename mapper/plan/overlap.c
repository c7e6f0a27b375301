/* The granularities are those of NVIDIA's occupancy calculator. */
#include "mapper/plan/overlap.h"

enum {
    REGISTER_GRAIN = 8, /* for each work-item */
    REGISTER_FILES = 4, /* in a unit; a warp's registers are all in one */
};

/* What one group takes of a unit. */
typedef struct {
    int64_t warps, warp_registers, local_bytes;
} Claim;

static Claim claim_of(const MrDeviceModel *model, const Footprint *kernel) {
    return (Claim){mr_divide_up(kernel->group_size, model->warp_width),
                   mr_round_up(mr_max(1, kernel->registers), REGISTER_GRAIN) * model->warp_width,
                   mr_round_up(kernel->local_bytes + model->reserved_bytes_per_group,
                               model->granule_bytes_per_group)};
}

Residents mapper_residents(const MrDeviceModel *model, const Footprint *kernel,
                           const Footprint *other, int64_t others) {
    if (model->kind != MR_DEVICE_GPU)
        return (Residents){others ? 0 : 1, "cores"};
    const Claim claim = claim_of(model, kernel);
    const Claim taken = other ? claim_of(model, other) : (Claim){0};
    const int64_t warps = model->work_items_per_unit / model->warp_width - others * taken.warps;
    const int64_t registers =
        model->registers_per_unit - others * taken.warps * taken.warp_registers;
    const Residents limits[] = {
        {mr_min(model->groups_per_unit - others, warps / claim.warps), "work-items"},
        {registers / REGISTER_FILES / claim.warp_registers * REGISTER_FILES / claim.warps,
         "registers"},
        {claim.local_bytes
             ? (model->local_memory_bytes_per_unit - others * taken.local_bytes) / claim.local_bytes
             : model->groups_per_unit,
         "local memory"},
    };
    Residents tightest = limits[0];
    for (size_t i = 1; i < sizeof limits / sizeof *limits; i++)
        tightest = limits[i].groups < tightest.groups ? limits[i] : tightest;
    /* A group that was accepted runs, whatever the estimate of its registers. */
    tightest.groups = mr_max(others ? 0 : 1, tightest.groups);
    return tightest;
}

static int64_t places_of(const MrDeviceModel *model, const Footprint *kernel) {
    return mapper_residents(model, kernel, NULL, 0).groups * model->compute_units;
}

/* For the second kernel, beside so many groups of the first, which are dealt to the units in turn.
 */
static int64_t room_beside(const MrDeviceModel *model, const Footprint *first, int64_t groups,
                           const Footprint *second) {
    const int64_t each = groups / model->compute_units;
    const int64_t fuller = groups % model->compute_units;
    return fuller * mapper_residents(model, second, first, each + 1).groups +
           (model->compute_units - fuller) * mapper_residents(model, second, first, each).groups;
}

Overlap mapper_estimate_overlap(const Profile *profile, const Footprint *first,
                                const Footprint *second) {
    const MrDeviceModel *model = &profile->model;
    const int64_t places = places_of(model, first);
    const int64_t waves = mr_divide_up(first->groups, places);
    const int64_t last_groups = first->groups - (waves - 1) * places;
    const int64_t room = room_beside(model, first, last_groups, second);
    if (room == 0 || profile->device[FIGURE_CONCURRENT_KERNELS] < 2)
        return (Overlap){OVERLAP_NONE, {1, 1}, first->nanoseconds + second->nanoseconds};

    /* Side by side, the second goes at the pace that its room allows, and both slow down alike if
     * they ask for more throughput than there is. */
    const double wave = first->nanoseconds / (double)waves;
    const double pace =
        fmin(1, (double)room / (double)mr_min(second->groups, places_of(model, second)));
    const double last_load = first->load * (double)(last_groups * waves) / (double)first->groups;
    const double second_waves = (double)mr_divide_up(second->groups, places_of(model, second));
    const double second_load = second->load * second_waves *
                               (double)mr_min(second->groups, places_of(model, second)) /
                               (double)second->groups;
    const double crowding = fmax(1, last_load + second_load * pace);
    const double shared = fmin(wave, second->nanoseconds / pace); /* of the wave's own time */
    const double first_end = first->nanoseconds + shared * (crowding - 1);
    const double second_time = shared * crowding + second->nanoseconds - shared * pace;
    return (Overlap){waves == 1 && room >= second->groups ? OVERLAP_FULL : OVERLAP_PARTIAL,
                     {first_end / first->nanoseconds, second_time / second->nanoseconds},
                     fmax(first_end, first->nanoseconds - wave + second_time)};
}
