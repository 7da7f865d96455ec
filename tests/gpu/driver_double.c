/* A CUDA driver that runs on the CPU. An image is the path of a library that holds a kernel as plain C.
   It is strict where the real one is: about contexts, initialisation and captures. NVIDIA's header checks its signatures. */

#include <cuda.h>
#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

struct CUctx_st { int device; };
struct CUstream_st { CUcontext context; };
struct CUmod_st { void *library; CUcontext context; };
struct CUfunc_st { void (*run)(void *, unsigned, unsigned, unsigned); CUcontext context; };

static struct CUctx_st contexts[] = {{0}, {1}};
static __thread CUcontext stack[8];
static __thread CUstreamCaptureMode mode;
static int is_initialised;

/* What tests set. */
int devices = 2, architectures[] = {90, 86}, is_capturing, calls_until_failure = -1;
unsigned last_blocks; /* unless 0, only so many blocks of a launch are run */
struct CUstream_st streams[] = {{contexts}, {contexts + 1}};

/* What tests read. */
__thread int depth;
int open_streams, allocations, modules, launches, dense_launches, launched_on;
CUstream launched_in;
char failed_call[64], loaded[4096];
int context_depth(void) { return depth; }
int capture_mode(void) { return mode; }

#define STEP if (calls_until_failure >= 0 && !calls_until_failure--) return strcpy(failed_call, __func__), CUDA_ERROR_UNKNOWN
#define READY STEP; if (!is_initialised) return CUDA_ERROR_NOT_INITIALIZED
#define CURRENT READY; if (!depth) return CUDA_ERROR_INVALID_CONTEXT
#define UNSAFE CURRENT; if (is_capturing && mode != CU_STREAM_CAPTURE_MODE_RELAXED) return CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED
#define TOP stack[depth - 1]

CUresult cuGetErrorString(CUresult error, const char **text) { return *text = "the double says no", CUDA_SUCCESS; }
CUresult cuInit(unsigned flags) { STEP; return devices ? is_initialised = 1, CUDA_SUCCESS : CUDA_ERROR_NO_DEVICE; }
CUresult cuDeviceGetCount(int *count) { READY; return *count = devices, CUDA_SUCCESS; }
CUresult cuDeviceGet(CUdevice *device, int k) { READY; return *device = k, k < devices ? CUDA_SUCCESS : CUDA_ERROR_INVALID_DEVICE; }
CUresult cuDevicePrimaryCtxRetain(CUcontext *context, CUdevice k) { READY; return *context = contexts + k, CUDA_SUCCESS; }
CUresult cuCtxPushCurrent(CUcontext context) { READY; return stack[depth++] = context, CUDA_SUCCESS; }
CUresult cuCtxPopCurrent(CUcontext *context) { *context = stack[--depth]; STEP; return CUDA_SUCCESS; }
CUresult cuCtxGetId(CUcontext context, unsigned long long *id) { READY; return *id = 7 + context->device, CUDA_SUCCESS; }
CUresult cuCtxGetDevice(CUdevice *device) { CURRENT; return *device = TOP->device, CUDA_SUCCESS; }
CUresult cuStreamGetCtx(CUstream own, CUcontext *context) { READY; return *context = own ? own->context : contexts, CUDA_SUCCESS; }
CUresult cuStreamSynchronize(CUstream stream) { UNSAFE; return CUDA_SUCCESS; }
CUresult cuStreamDestroy(CUstream stream) { free(stream), open_streams--; CURRENT; return CUDA_SUCCESS; }
CUresult cuModuleUnload(CUmodule module) { return free(module), modules--, CUDA_SUCCESS; }
CUresult cuMemAllocAsync(CUdeviceptr *to, size_t n, CUstream own) { UNSAFE; return *to = (CUdeviceptr)malloc(n), allocations++, 0; }
CUresult cuMemFreeAsync(CUdeviceptr from, CUstream own) { free((void *)from), allocations--; UNSAFE; return CUDA_SUCCESS; }
CUresult cuMemcpyHtoDAsync(CUdeviceptr to, const void *from, size_t n, CUstream own) { UNSAFE; return memcpy((void *)to, from, n), 0; }
CUresult cuMemcpyDtoHAsync(void *to, CUdeviceptr from, size_t n, CUstream own) { UNSAFE; return memcpy(to, (void *)from, n), 0; }

CUresult cuDeviceGetAttribute(int *value, CUdevice_attribute which, CUdevice device) {
    READY;
    if (which == CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR) return *value = architectures[device] / 10, CUDA_SUCCESS;
    if (which == CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR) return *value = architectures[device] % 10, CUDA_SUCCESS;
    return CUDA_ERROR_INVALID_VALUE;
}

CUresult cuThreadExchangeStreamCaptureMode(CUstreamCaptureMode *given) {
    const CUstreamCaptureMode before = mode;
    if (*given == CU_STREAM_CAPTURE_MODE_RELAXED) { READY; }
    return mode = *given, *given = before, CUDA_SUCCESS;
}

/* One that blocks would wait for the legacy stream, which ends a capture. */
CUresult cuStreamCreate(CUstream *stream, unsigned flags) {
    CURRENT;
    if (flags != CU_STREAM_NON_BLOCKING) return CUDA_ERROR_STREAM_CAPTURE_IMPLICIT;
    return *stream = malloc(sizeof **stream), (*stream)->context = TOP, open_streams++, CUDA_SUCCESS;
}

/* The path is followed by the architecture that was asked for. */
CUresult cuModuleLoadData(CUmodule *module, const void *image) {
    UNSAFE;
    char path[sizeof loaded];
    *strrchr(strcpy(path, strcpy(loaded, image)), ' ') = 0;
    *module = malloc(sizeof **module), modules++;
    **module = (struct CUmod_st){dlopen(path, RTLD_NOW), TOP};
    return (*module)->library ? CUDA_SUCCESS : CUDA_ERROR_INVALID_IMAGE;
}

CUresult cuModuleGetFunction(CUfunction *function, CUmodule module, const char *name) {
    CURRENT;
    char runner[64];
    snprintf(runner, sizeof runner, "run_%s", name);
    *function = malloc(sizeof **function);
    **function = (struct CUfunc_st){dlsym(module->library, runner), module->context};
    return (*function)->run ? CUDA_SUCCESS : CUDA_ERROR_NOT_FOUND;
}

CUresult cuModuleGetGlobal(CUdeviceptr *address, size_t *bytes, CUmodule module, const char *name) {
    CURRENT;
    if (!(*address = (CUdeviceptr)dlsym(module->library, name))) return CUDA_ERROR_NOT_FOUND;
    return *bytes = *(size_t *)dlsym(module->library, "storage_bytes"), CUDA_SUCCESS;
}

CUresult cuLaunchKernel(CUfunction f, unsigned blocks, unsigned y, unsigned z, unsigned threads, unsigned ty, unsigned tz,
                        unsigned shared, CUstream stream, void **arguments, void **extra) {
    CURRENT;
    if (!blocks || blocks >> 31 || y * z * ty * tz != 1 || threads > 1024 || extra) return CUDA_ERROR_INVALID_VALUE;
    if (f->context != TOP || (stream && stream->context != TOP)) return CUDA_ERROR_INVALID_HANDLE;
    Dl_info named;
    dladdr(f->run, &named);
    launches++, dense_launches += !strcmp(named.dli_sname, "run_qnetc_dense"), launched_on = TOP->device, launched_in = stream;
    f->run(arguments[0], last_blocks && last_blocks < blocks ? blocks - last_blocks : 0, blocks, threads);
    return CUDA_SUCCESS;
}
