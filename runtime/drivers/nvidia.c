/* From cuda_occupancy.h, and the table of compute capabilities in NVIDIA's programming guide. */
#include "runtime/drivers/nvidia.h"

static const struct {
    int architecture;
    int lanes, work_items, groups, local_kilobytes; /* of one unit */
} units[] = {
    {50, 128, 2048, 32, 64},   {52, 128, 2048, 32, 96},   {53, 128, 2048, 32, 64},
    {60, 64, 2048, 32, 64},    {61, 128, 2048, 32, 96},   {62, 128, 2048, 32, 64},
    {70, 64, 2048, 32, 96},    {75, 64, 1024, 16, 64},    {80, 64, 2048, 32, 164},
    {86, 128, 1536, 16, 100},  {87, 128, 1536, 16, 164},  {88, 128, 1536, 16, 100},
    {89, 128, 1536, 24, 100},  {90, 128, 2048, 32, 228},  {100, 128, 2048, 32, 228},
    {101, 128, 1536, 24, 228}, {103, 128, 2048, 32, 228}, {110, 128, 1536, 24, 228},
    {120, 128, 1536, 24, 100},
};

static void supply(int64_t *figure, int64_t value) {
    *figure = *figure ? *figure : value;
}

void mr_add_nvidia_figures(MrDeviceModel *model, int architecture) {
    size_t row = sizeof units / sizeof *units;
    while (row > 0 && units[row - 1].architecture > architecture)
        row--;
    if (row-- == 0)
        return;
    supply(&model->lanes_per_unit, units[row].lanes);
    supply(&model->work_items_per_unit, units[row].work_items);
    supply(&model->groups_per_unit, units[row].groups);
    supply(&model->local_memory_bytes_per_unit, (int64_t)units[row].local_kilobytes << 10);
    supply(&model->registers_per_unit, 64 << 10);
    supply(&model->registers_per_work_item, 255);
    supply(&model->reserved_bytes_per_group, architecture >= 80 ? 1024 : 0);
    supply(&model->granule_bytes_per_group, architecture >= 80 ? 128 : 256);
}
