/* The one way to start a kernel of device.h, for every host. It follows driver.h, THREADS and MOST_AXES. */

#include <stdlib.h>
#include <string.h>

enum { LEAST_DENSE = 1 << 16 }; /* points; for fewer, one launch is quicker than two */

typedef struct { int64_t architecture; const void *code; } Image; /* PTX has the architecture 0 */

typedef struct Module {
    struct Module *next;
    unsigned long long context;
    void *handle, *strided, *dense;
} Module;

/* launcher.py has the same fields. */
typedef struct {
    int64_t operands, bytes;              /* of one number */
    int64_t strided_points, dense_points; /* of a thread; there may be no dense loop */
    int64_t images, storage_bytes;
    const Image *image; /* the PTX first, and then in ascending order */
    const void *storage;
    Module *modules; /* one for each context that has run it; they stay */
} GpuKernel;

/* Steps are in bytes, 0 along an axis that is broadcast. */
typedef struct {
    int64_t rank, row_step;
    const int64_t *sizes;
    const int64_t *operands; /* for each: its address, and a step for each axis */
} Arrays;

typedef struct { const GpuKernel *kernel; Module *module; } Loading;

/* Machine code runs on its own major version, from its minor version on. */
static Failure load(const void *task, void *stream) {
    const GpuKernel *kernel = ((const Loading *)task)->kernel;
    Module *module = ((const Loading *)task)->module;
    const void *code = NULL;
    int device, wanted;
    PASS_ON(CUDA(cuCtxGetDevice, &device));
    PASS_ON(architecture_of(device, &wanted));
    for (const Image *own = kernel->image; own < kernel->image + kernel->images; own++)
        if (!own->architecture || (own->architecture / 10 == wanted / 10 && own->architecture <= wanted)) code = own->code;
    if (!code) return FAILURE("the kernel has no code for a GPU of the architecture sm_%d", wanted);
    PASS_ON(CUDA(cuModuleLoadData, &module->handle, code));
    PASS_ON(CUDA(cuModuleGetFunction, &module->strided, module->handle, "qnetc_strided"));
    if (kernel->dense_points) PASS_ON(CUDA(cuModuleGetFunction, &module->dense, module->handle, "qnetc_dense"));
    if (!kernel->storage_bytes) return NULL;
    DeviceAddress storage;
    size_t room;
    PASS_ON(CUDA(cuModuleGetGlobal_v2, &storage, &room, module->handle, "qnetc_storage"));
    if (room != (size_t)kernel->storage_bytes) return FAILURE("the kernel's tables do not fit its code");
    return CUDA(cuMemcpyHtoDAsync_v2, storage, kernel->storage, room, stream);
}

/* In the current context. Threads that meet here each load one, and all are right. */
static Failure module_of(GpuKernel *kernel, void *context, Module **found) {
    unsigned long long id;
    PASS_ON(CUDA(cuCtxGetId, context, &id));
    for (*found = __atomic_load_n(&kernel->modules, __ATOMIC_ACQUIRE); *found; *found = (*found)->next)
        if ((*found)->context == id) return NULL;
    Module *module = *found = calloc(1, sizeof(Module));
    if (!module) return FAILURE("out of memory");
    const Loading task = {kernel, module};
    const Failure failure = aside(load, &task);
    if (failure) {
        if (module->handle) driver.cuModuleUnload(module->handle);
        free(module);
        return failure;
    }
    module->context = id;
    while (!__atomic_compare_exchange_n(&kernel->modules, &module->next, module, 0, __ATOMIC_RELEASE, __ATOMIC_RELAXED)) {}
    return NULL;
}

static Failure start(void *function, int64_t blocks, void *argument, void *stream) {
    if (blocks > INT32_MAX) return FAILURE("the arrays have too many points for one launch");
    return blocks ? CUDA(cuLaunchKernel, function, (unsigned)blocks, 1, 1, THREADS, 1, 1, 0, stream, &argument, NULL) : NULL;
}

/* `steps` is [rank][operands]. Axes past the device's limit are looped over here. */
static Failure start_all(const GpuKernel *kernel, const Module *module, int64_t rank, const int64_t *sizes,
                         const int64_t *steps, int64_t row_step, const int64_t *addresses, void *stream) {
    const int64_t n = kernel->operands, in_a_block = THREADS * kernel->strided_points;
    int64_t at[n], count = 1, done = 0;
    memcpy(at, addresses, sizeof at);
    if (rank > MOST_AXES) {
        for (int64_t i = 0; i < sizes[0]; i++) {
            PASS_ON(start_all(kernel, module, rank - 1, sizes + 1, steps + n, row_step, at, stream));
            for (int64_t k = 0; k < n; k++) at[k] += steps[k];
        }
        return NULL;
    }
    for (int64_t axis = 0; axis < rank; axis++) count *= sizes[axis];
    int is_dense = module->dense && rank == 1 && count >= LEAST_DENSE;
    for (int64_t k = 0; k < n && is_dense; k++) is_dense = steps[k] == kernel->bytes && at[k] % 16 == 0;
    if (is_dense) {
        done = count - count % (THREADS * kernel->dense_points);
        PASS_ON(start(module->dense, done / (THREADS * kernel->dense_points), at, stream));
    }
    int64_t strided[3 + MOST_AXES + n * (1 + MOST_AXES)]; /* as `Strided` */
    memset(strided, 0, sizeof strided);
    strided[0] = count - done, strided[1] = rank, strided[2] = row_step;
    memcpy(strided + 3, sizes, rank * sizeof(int64_t));
    for (int64_t k = 0, *own = strided + 3 + MOST_AXES; k < n; k++, own += 1 + MOST_AXES) {
        own[0] = at[k] + done * kernel->bytes;
        for (int64_t axis = 0; axis < rank; axis++) own[1 + axis] = steps[axis * n + k];
    }
    return start(module->strided, (count - done + in_a_block - 1) / in_a_block, strided, stream);
}

/* In the current context. Axes of one point are dropped, and neighbours merged where every operand allows it. */
static Failure launch_in(GpuKernel *kernel, void *context, const Arrays *given, void *stream) {
    const int64_t n = kernel->operands, each = 1 + given->rank;
    int64_t rank = 0, sizes[each], steps[each * n], addresses[n], offsets = given->row_step;
    for (int64_t k = 0; k < n; k++) offsets |= addresses[k] = given->operands[k * each];
    for (int64_t axis = 0; axis < given->rank; axis++) {
        const int64_t size = given->sizes[axis], *own = given->operands + 1 + axis;
        if (size == 0) return NULL;
        if (size == 1) continue;
        int merges = rank > 0;
        for (int64_t k = 0; k < n && merges; k++) merges = steps[(rank - 1) * n + k] == own[k * each] * size;
        if (merges) sizes[rank - 1] *= size;
        else sizes[rank++] = size;
        for (int64_t k = 0; k < n; k++) offsets |= steps[(rank - 1) * n + k] = own[k * each];
    }
    if (offsets % kernel->bytes) return FAILURE("an array's numbers do not lie at multiples of their size");
    Module *module;
    PASS_ON(module_of(kernel, context, &module));
    return start_all(kernel, module, rank, sizes, steps, given->row_step, addresses, stream);
}

/* With a null context, in that of the stream. It neither waits nor allocates, once the context has the kernel. */
static Failure launch(GpuKernel *kernel, void *context, const Arrays *given, void *stream) {
    PASS_ON(open_driver());
    if (!context) PASS_ON(CUDA(cuStreamGetCtx, stream, &context));
    PASS_ON(CUDA(cuCtxPushCurrent_v2, context));
    const Failure failure = launch_in(kernel, context, given, stream);
    return CUDA_AFTER(failure, cuCtxPopCurrent_v2, &context);
}
