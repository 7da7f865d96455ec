/* The few parts of the CUDA driver that a launch needs. It is loaded on first use, so nothing links to CUDA.

   A function here gives NULL, or else the text of a failure, which stays until the thread's next one. */

#include <dlfcn.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>

typedef const char *Failure;
typedef unsigned long long DeviceAddress;
enum { CUDA_MAJOR = 75, CUDA_MINOR = 76, CUDA_NON_BLOCKING = 1, CUDA_RELAXED_CAPTURE = 2 };

#define EACH_DRIVER_FUNCTION(F) \
    F(cuGetErrorString, int, const char **) \
    F(cuInit, unsigned) \
    F(cuDeviceGetCount, int *) \
    F(cuDeviceGet, int *, int) \
    F(cuDeviceGetAttribute, int *, int, int) \
    F(cuDevicePrimaryCtxRetain, void **, int) \
    F(cuCtxPushCurrent_v2, void *) \
    F(cuCtxPopCurrent_v2, void **) \
    F(cuCtxGetId, void *, unsigned long long *) \
    F(cuCtxGetDevice, int *) \
    F(cuModuleLoadData, void **, const void *) \
    F(cuModuleUnload, void *) \
    F(cuModuleGetFunction, void **, void *, const char *) \
    F(cuModuleGetGlobal_v2, DeviceAddress *, size_t *, void *, const char *) \
    F(cuStreamGetCtx, void *, void **) \
    F(cuStreamCreate, void **, unsigned) \
    F(cuStreamSynchronize, void *) \
    F(cuStreamDestroy_v2, void *) \
    F(cuThreadExchangeStreamCaptureMode, int *) \
    F(cuMemAllocAsync, DeviceAddress *, size_t, void *) \
    F(cuMemFreeAsync, DeviceAddress, void *) \
    F(cuMemcpyHtoDAsync_v2, DeviceAddress, const void *, size_t, void *) \
    F(cuMemcpyDtoHAsync_v2, void *, DeviceAddress, size_t, void *) \
    F(cuLaunchKernel, void *, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned, void *, void **, void **)

#define DECLARE(name, ...) int (*name)(__VA_ARGS__);
static struct { EACH_DRIVER_FUNCTION(DECLARE) int is_open; } driver;
static __thread char failure_text[400];

#define FAILURE(...) (snprintf(failure_text, sizeof failure_text, __VA_ARGS__), failure_text)
#define PASS_ON(call) do { const Failure passed = (call); if (passed) return passed; } while (0)
#define CUDA(name, ...) driver_failure(driver.name(__VA_ARGS__), #name)
/* For what undoes an earlier call, and so runs after a failure too. The first failure is the one that is told. */
#define CUDA_AFTER(earlier, name, ...) ((earlier) ? (driver.name(__VA_ARGS__), (earlier)) : CUDA(name, __VA_ARGS__))

static Failure driver_failure(int status, const char *call) {
    const char *meaning = NULL;
    if (!status) return NULL;
    if (driver.cuGetErrorString(status, &meaning)) meaning = "an unknown error";
    return FAILURE("the CUDA driver failed in %s: %s (error %d)", call, meaning, status);
}

/* Threads that meet here store the same addresses. */
static Failure open_driver(void) {
    if (__atomic_load_n(&driver.is_open, __ATOMIC_ACQUIRE)) return NULL;
    void *library = dlopen("libcuda.so.1", RTLD_NOW);
    if (!library) return FAILURE("there is no CUDA driver: %s", dlerror());
#define FIND(name, ...) \
    if (!(*(void **)&driver.name = dlsym(library, #name))) return FAILURE("the CUDA driver is too old: it has no " #name);
    EACH_DRIVER_FUNCTION(FIND)
    PASS_ON(CUDA(cuInit, 0));
    __atomic_store_n(&driver.is_open, 1, __ATOMIC_RELEASE);
    return NULL;
}

/* As in sm_90. */
static Failure architecture_of(int device, int *architecture) {
    int major, minor;
    PASS_ON(CUDA(cuDeviceGetAttribute, &major, CUDA_MAJOR, device));
    PASS_ON(CUDA(cuDeviceGetAttribute, &minor, CUDA_MINOR, device));
    *architecture = 10 * major + minor;
    return NULL;
}

/* Work on a stream of its own, which has ended on return. It disturbs no graph that is being captured meanwhile. */
static Failure aside(Failure work(const void *, void *stream), const void *task) {
    int mode = CUDA_RELAXED_CAPTURE;
    void *stream;
    PASS_ON(CUDA(cuThreadExchangeStreamCaptureMode, &mode));
    Failure failure = CUDA(cuStreamCreate, &stream, CUDA_NON_BLOCKING);
    if (!failure) {
        failure = work(task, stream);
        failure = CUDA_AFTER(failure, cuStreamSynchronize, stream);
        failure = CUDA_AFTER(failure, cuStreamDestroy_v2, stream);
    }
    return CUDA_AFTER(failure, cuThreadExchangeStreamCaptureMode, &mode);
}
