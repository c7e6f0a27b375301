/* Preloaded, it changes what OpenCL's devices say of themselves, so that PoCL can pose as any card.
 *
 *   ANSWERS        "DEVICE:QUERY=BYTES ...". DEVICE is the start of a device's real name, QUERY is
 *                  the number of a cl_device_info, and BYTES are in hexadecimal. With no bytes, the
 *                  device does not know the query
 *   ANSWERS_LOG    a file that gets the flags of each buffer, and the options of each build
 */
#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>
#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define REAL(name) ((__typeof__(&name))dlsym(dlopen("libOpenCL.so.1", RTLD_NOW), #name))

/* NULL if the real answer stands. */
static const char *find_answer(cl_device_id device, cl_device_info query) {
    char name[256] = {0};
    REAL(clGetDeviceInfo)(device, CL_DEVICE_NAME, sizeof name - 1, name, NULL);
    name[strcspn(name, "-")] = 0;
    char key[300];
    snprintf(key, sizeof key, "%s:%u=", name, query);
    const char *answers = getenv("ANSWERS");
    const char *found = answers ? strstr(answers, key) : NULL;
    return found ? found + strlen(key) : NULL;
}

cl_int clGetDeviceInfo(cl_device_id device, cl_device_info param_name, size_t param_value_size,
                       void *param_value, size_t *param_value_size_ret) {
    const char *digits = find_answer(device, param_name);
    if (!digits)
        return REAL(clGetDeviceInfo)(device, param_name, param_value_size, param_value,
                                     param_value_size_ret);
    const size_t size = strcspn(digits, " ") / 2;
    if (size == 0 || (param_value && size > param_value_size))
        return CL_INVALID_VALUE;
    for (size_t i = 0; param_value && i < size; i++)
        ((unsigned char *)param_value)[i] =
            strtol((const char[]){digits[2 * i], digits[2 * i + 1], 0}, NULL, 16);
    if (param_value_size_ret)
        *param_value_size_ret = size;
    return CL_SUCCESS;
}

static void note(const char *kind, const char *text) {
    const char *path = getenv("ANSWERS_LOG");
    FILE *log = path ? fopen(path, "a") : NULL;
    if (!log)
        return;
    fprintf(log, "%s %s\n", kind, text);
    fclose(log);
}

cl_mem clCreateBuffer(cl_context context, cl_mem_flags flags, size_t size, void *host_ptr,
                      cl_int *errcode_ret) {
    note("buffer", flags & CL_MEM_USE_HOST_PTR     ? "USE_HOST_PTR"
                   : flags & CL_MEM_ALLOC_HOST_PTR ? "ALLOC_HOST_PTR"
                                                   : "plain");
    return REAL(clCreateBuffer)(context, flags, size, host_ptr, errcode_ret);
}

cl_int clBuildProgram(cl_program program, cl_uint num_devices, const cl_device_id *device_list,
                      const char *options, void (*pfn_notify)(cl_program, void *),
                      void *user_data) {
    note("build", options);
    return REAL(clBuildProgram)(program, num_devices, device_list, options, pfn_notify, user_data);
}
