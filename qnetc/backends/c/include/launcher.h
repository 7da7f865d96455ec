/* What Python calls of launch.h. */

Failure qnetc_count_devices(int *count) {
    PASS_ON(open_driver());
    return CUDA(cuDeviceGetCount, count);
}

Failure qnetc_architecture(int ordinal, int *architecture) {
    int device;
    PASS_ON(CUDA(cuDeviceGet, &device, ordinal));
    return architecture_of(device, architecture);
}

/* PyTorch, JAX, CuPy and onnxruntime all work in a device's primary context. It is never released. */
Failure qnetc_context(int ordinal, void **context) {
    int device;
    PASS_ON(open_driver());
    PASS_ON(CUDA(cuDeviceGet, &device, ordinal));
    return CUDA(cuDevicePrimaryCtxRetain, context, device);
}

/* `words` are the rank, the step along a row, the sizes and the operands of `Arrays`. */
Failure qnetc_launch(GpuKernel *kernel, void *context, const int64_t *words, void *stream) {
    const Arrays arrays = {words[0], words[1], words + 2, words + 2 + words[0]};
    return launch(kernel, context, &arrays, stream);
}

typedef struct {
    GpuKernel *kernel;
    void *context;
    int64_t points, inputs, outputs;
    const void *x;
    void *y;
} Trip;

static Failure there_and_back(const void *task, void *stream) {
    const Trip *trip = task;
    const int64_t bytes = trip->kernel->bytes, row = trip->inputs * bytes, result = trip->outputs * bytes;
    const int64_t start_of_y = (trip->points * row + 15) / 16 * 16;
    int64_t operands[2 * (1 + trip->outputs)];
    DeviceAddress x;
    PASS_ON(CUDA(cuMemAllocAsync, &x, start_of_y + trip->points * result, stream));
    operands[0] = x, operands[1] = row;
    for (int64_t k = 0; k < trip->outputs; k++) operands[2 * k + 2] = x + start_of_y + k * bytes, operands[2 * k + 3] = result;
    const Arrays arrays = {1, bytes, &trip->points, operands};
    Failure failure = CUDA(cuMemcpyHtoDAsync_v2, x, trip->x, trip->points * row, stream);
    if (!failure) failure = launch_in(trip->kernel, trip->context, &arrays, stream);
    if (!failure) failure = CUDA(cuMemcpyDtoHAsync_v2, trip->y, x + start_of_y, trip->points * result, stream);
    return CUDA_AFTER(failure, cuMemFreeAsync, x, stream);
}

/* From [points, inputs] to [points, outputs] in the host's memory, by a kernel that takes rows. */
Failure qnetc_from_host(GpuKernel *kernel, void *context, int64_t points, int64_t inputs, const void *x, void *y) {
    const Trip trip = {kernel, context, points, inputs, kernel->operands - 1, x, y};
    if (!points) return NULL;
    PASS_ON(CUDA(cuCtxPushCurrent_v2, context));
    const Failure failure = aside(there_and_back, &trip);
    return CUDA_AFTER(failure, cuCtxPopCurrent_v2, &context);
}
