/* The kernels that convert samples on a device. They agree with samples.c bit for bit, since every
 * factor is a power of two. */
#include "runtime/device/submission.h"

const char mr_conversion_source[] =
    "#define ARGUMENTS global int *items, int scalars, int count, int samples, int clipped, "
    "int size, float least, float most, float factor, float centre\n"
    "#define SAMPLE(type) ((global type *)(items + samples))[i]\n"
    "kernel void widen(ARGUMENTS) {\n"
    "    const int i = get_global_id(0);\n"
    "    if (i >= count)\n"
    "        return;\n"
    "    const int sample = size == 2 ? SAMPLE(short) : least < 0 ? SAMPLE(char) : SAMPLE(uchar);\n"
    "    items[scalars + i] = factor != 0 ? as_int((sample - centre) * factor) : sample;\n"
    "}\n"
    "kernel void narrow(ARGUMENTS) {\n"
    "    const int i = get_global_id(0);\n"
    "    if (i >= count)\n"
    "        return;\n"
    "    const int word = items[scalars + i];\n"
    "    const float value = factor != 0 ? as_float(word) * factor + centre : word;\n"
    "    const float rounded = isnan(value) ? centre : rint(value);\n"
    "    if (rounded < least || rounded > most)\n"
    "        atomic_inc(items + clipped);\n"
    "    const int sample = (int)fmin(fmax(rounded, least), most);\n"
    "    if (size == 2)\n"
    "        SAMPLE(ushort) = sample;\n"
    "    else\n"
    "        SAMPLE(uchar) = sample;\n"
    "}\n";

enum { WIDEST_GROUP = 256 };

cl_int mr_create_converters(MrSubmitter *queue) {
    const char *const names[] = {"widen", "narrow"};
    cl_int status = CL_SUCCESS;
    for (int i = 0; i < 2 && status == CL_SUCCESS && queue->device->conversions; i++)
        queue->converters[i] = clCreateKernel(queue->device->conversions, names[i], &status);
    return status;
}

void mr_enqueue_conversion(MrSubmission *submission, const MrConversion *conversion,
                           cl_command_queue commands, cl_event before, cl_event *event) {
    const MrSampleRange range = mr_sample_range(conversion->coding);
    const int64_t count = conversion->scalars.end - conversion->scalars.begin;
    const float factor = conversion->is_result ? range.scale : 1 / range.scale;
    const MrScalar arguments[] = {{.i = (int32_t)conversion->scalars.begin},
                                  {.i = (int32_t)count},
                                  {.i = (int32_t)conversion->samples},
                                  {.i = (int32_t)conversion->clipped},
                                  {.i = mr_sample_size(conversion->coding)},
                                  {.f = (float)range.least},
                                  {.f = (float)range.most},
                                  {.f = conversion->scales ? factor : 0},
                                  {.f = range.centre}};
    cl_kernel kernel = submission->queue->converters[conversion->is_result];
    MR_TRY(submission, clSetKernelArg(kernel, 0, sizeof(cl_mem), &submission->items));
    for (cl_uint i = 0; i < sizeof arguments / sizeof *arguments; i++)
        MR_TRY(submission, clSetKernelArg(kernel, 1 + i, sizeof *arguments, &arguments[i]));
    const size_t group =
        mr_min(WIDEST_GROUP, submission->queue->device->info.model.max_work_group_size);
    const size_t items = group * mr_max(1, mr_divide_up(count, (int64_t)group));
    MR_TRY(submission, clEnqueueNDRangeKernel(commands, kernel, 1, NULL, &items, &group,
                                              before != NULL, before ? &before : NULL, event));
}
