/* One run of an operator: its inputs are broadcast as in NumPy, and its points are shared among the session's threads.
   Numbers are only moved here, as bytes. */

#include <stdlib.h>
#include <string.h>

#define TRY(call) do { OrtStatus *failure = (call); if (failure) return failure; } while (0)

typedef void Evaluate(size_t points, const void *const *x, void *y); /* y is [points, outputs] */

typedef struct {
    OrtCustomOp base;
    const char *name;
    int type, result_type;         /* as ONNX numbers them */
    size_t bytes, result_bytes;    /* of one number */
    size_t inputs, outputs;        /* the counts of tensors */
    size_t row;                    /* the last axis of a radial piece's input, or 0 */
    size_t task;                   /* the points that are worth a thread's while */
    const char *instruction_set;
    Evaluate *evaluate;
    void *on_gpu; /* a GpuKernel, if this is the operator of the CUDA provider */
} Operator;

typedef struct {
    char *data;
    size_t rank, count;
    int64_t *sizes;
} Tensor;

typedef struct {
    const Operator *own;
    Tensor *x, *y, shape;
    int is_direct, is_short_of_memory;
} Run;

enum { CHUNK = 1024 }; /* points; the copies of so many stay in the first cache */

static const OrtApi *ort;

/* With constant sizes, the compiler turns each memcpy into a move. */
static void copy_strided(char *to, const char *from, size_t stride, size_t count, size_t bytes) {
    if (stride == 1) memcpy(to, from, count * bytes);
    else if (bytes == 1) for (size_t i = 0; i < count; i++) to[i] = from[i * stride];
    else if (bytes == 2) for (size_t i = 0; i < count; i++) memcpy(to + 2 * i, from + 2 * i * stride, 2);
    else if (bytes == 4) for (size_t i = 0; i < count; i++) memcpy(to + 4 * i, from + 4 * i * stride, 4);
    else for (size_t i = 0; i < count; i++) memcpy(to + 8 * i, from + 8 * i * stride, 8);
}

static size_t size_from_last(const Tensor *x, size_t k) { return k < x->rank ? (size_t)x->sizes[x->rank - 1 - k] : 1; }

/* Points of x as broadcast to `shape`. Over the last axes that x has all or none of, a stretch of `span` points is
   contiguous or constant; only its start needs the other axes. */
static void spread(char *to, const Tensor *x, const Tensor *shape, size_t first, size_t count, size_t bytes) {
    size_t span = 1, own_span = 1, inner = 0;
    for (; inner < shape->rank; inner++) {
        const size_t wide = span * size_from_last(shape, inner), own = own_span * size_from_last(x, inner);
        if (own != wide && own != 1) break;
        span = wide, own_span = own;
    }
    const size_t stride = own_span > 1;
    for (size_t done = 0, length; done < count; done += length) {
        const size_t within = (first + done) % span;
        size_t outer = (first + done) / span, offset = within * stride, step = own_span;
        for (size_t k = inner; k < x->rank; k++) {
            const size_t size = size_from_last(shape, k);
            if (size_from_last(x, k) > 1) offset += outer % size * step, step *= size;
            outer /= size;
        }
        length = span - within < count - done ? span - within : count - done;
        copy_strided(to + done * bytes, x->data + offset * bytes, stride, length, bytes);
    }
}

static void run_task(void *given, size_t task) {
    Run *run = given;
    const Operator *own = run->own;
    const size_t bytes = own->bytes, y_bytes = own->result_bytes;
    const size_t total = run->shape.count, chunk = run->is_direct ? own->task : CHUNK;
    const size_t end = (task + 1) * own->task < total ? (task + 1) * own->task : total;
    char *copies = run->is_direct ? NULL : malloc((own->inputs * bytes + own->outputs * y_bytes) * CHUNK);
    if (!copies && !run->is_direct) {
        __atomic_store_n(&run->is_short_of_memory, 1, __ATOMIC_RELAXED);
        return;
    }
    const void *x[own->inputs];
    for (size_t first = task * own->task; first < end; first += chunk) {
        const size_t count = end - first < chunk ? end - first : chunk;
        for (size_t k = 0; k < own->inputs; k++) {
            if (run->x[k].count == total) {
                x[k] = run->x[k].data + first * (own->row ? own->row : 1) * bytes;
            } else {
                x[k] = copies + k * CHUNK * bytes;
                spread(copies + k * CHUNK * bytes, run->x + k, &run->shape, first, count, bytes);
            }
        }
        char *y = own->outputs > 1 ? copies + own->inputs * CHUNK * bytes : run->y->data + first * y_bytes;
        own->evaluate(count, x, y);
        for (size_t k = 0; own->outputs > 1 && k < own->outputs; k++)
            copy_strided(run->y[k].data + first * y_bytes, y + k * y_bytes, own->outputs, count, y_bytes);
    }
    free(copies);
}

static OrtStatus *no_memory(void) { return ort->CreateStatus(ORT_FAIL, "qnetc: out of memory"); }

/* The rank and the count leave out the last axis of a radial piece. */
static OrtStatus *read_input(OrtKernelContext *context, size_t position, size_t row, Tensor *x) {
    const OrtValue *value;
    OrtTensorTypeAndShapeInfo *info;
    TRY(ort->KernelContext_GetInput(context, position, &value));
    TRY(ort->GetTensorMutableData((OrtValue *)value, (void **)&x->data));
    TRY(ort->GetTensorTypeAndShape(value, &info));
    OrtStatus *status = ort->GetDimensionsCount(info, &x->rank);
    if (!status) {
        x->sizes = calloc(x->rank + 1, sizeof(int64_t));
        status = x->sizes ? ort->GetDimensions(info, x->sizes, x->rank) : no_memory();
    }
    ort->ReleaseTensorTypeAndShapeInfo(info);
    TRY(status);
    if (row && (!x->rank || (size_t)x->sizes[--x->rank] != row))
        return ort->CreateStatus(ORT_INVALID_ARGUMENT, "qnetc: the last axis is not the dimension of the radial piece");
    x->count = 1;
    for (size_t k = 0; k < x->rank; k++) x->count *= (size_t)x->sizes[k];
    return NULL;
}

static OrtStatus *broadcast(const Tensor *x, size_t inputs, Tensor *shape) {
    for (size_t k = 0; k < inputs; k++) shape->rank = x[k].rank > shape->rank ? x[k].rank : shape->rank;
    if (!(shape->sizes = calloc(shape->rank + 1, sizeof(int64_t)))) return no_memory();
    shape->count = 1;
    for (size_t axis = 0; axis < shape->rank; axis++) {
        size_t size = 1;
        for (size_t k = 0; k < inputs; k++) {
            const size_t own = size_from_last(x + k, axis);
            if (own != 1 && size != 1 && own != size)
                return ort->CreateStatus(ORT_INVALID_ARGUMENT, "qnetc: the inputs cannot be broadcast together");
            size = own == 1 ? size : own;
        }
        shape->sizes[shape->rank - 1 - axis] = (int64_t)size;
        shape->count *= size; /* onnxruntime refuses an output of a size that overflows */
    }
    return NULL;
}

#ifdef WITH_CUDA
/* On the session's own stream. */
static OrtStatus *launch_run(const Run *run, OrtKernelContext *context) {
    const Operator *own = run->own;
    const size_t rank = run->shape.rank, each = 1 + rank;
    int64_t operands[(own->inputs + own->outputs) * each];
    for (size_t k = 0; k < own->inputs + own->outputs; k++) {
        const Tensor *x = k < own->inputs ? run->x + k : &run->shape;
        size_t step = own->bytes * (k < own->inputs && own->row ? own->row : 1);
        operands[k * each] = (int64_t)(k < own->inputs ? x->data : run->y[k - own->inputs].data);
        for (size_t axis = 0; axis < rank; step *= size_from_last(x, axis++))
            operands[k * each + rank - axis] = size_from_last(x, axis) > 1 ? (int64_t)step : 0;
    }
    void *stream;
    TRY(ort->KernelContext_GetGPUComputeStream(context, &stream));
    const Arrays arrays = {(int64_t)rank, (int64_t)own->bytes, run->shape.sizes, operands};
    const Failure failure = launch(own->on_gpu, NULL, &arrays, stream);
    return failure ? ort->CreateStatus(ORT_FAIL, failure) : NULL;
}
#endif

static OrtStatus *carry_out(Run *run, OrtKernelContext *context) {
    const Operator *own = run->own;
    for (size_t k = 0; k < own->inputs; k++) TRY(read_input(context, k, own->row, run->x + k));
    TRY(broadcast(run->x, own->inputs, &run->shape));
    for (size_t k = 0; k < own->outputs; k++) {
        OrtValue *value;
        TRY(ort->KernelContext_GetOutput(context, k, run->shape.sizes, run->shape.rank, &value));
        if (!value) return ort->CreateStatus(ORT_INVALID_ARGUMENT, "qnetc: the node lacks an output");
        TRY(ort->GetTensorMutableData(value, (void **)&run->y[k].data));
    }
#ifdef WITH_CUDA
    if (own->on_gpu) return launch_run(run, context);
#endif
    run->is_direct = own->outputs == 1;
    for (size_t k = 0; k < own->inputs; k++) run->is_direct &= run->x[k].count == run->shape.count;
    const size_t tasks = (run->shape.count + own->task - 1) / own->task;
    if (tasks > 1) TRY(ort->KernelContext_ParallelFor(context, run_task, tasks, 0, run));
    if (tasks == 1) run_task(run, 0);
    return run->is_short_of_memory ? no_memory() : NULL;
}

static OrtStatus *compute(void *kernel, OrtKernelContext *context) {
    const Operator *own = kernel;
    Tensor *tensors = calloc(own->inputs + own->outputs, sizeof(Tensor));
    if (!tensors) return no_memory();
    Run run = {.own = own, .x = tensors, .y = tensors + own->inputs};
    OrtStatus *status = carry_out(&run, context);
    for (size_t k = 0; k < own->inputs; k++) free(tensors[k].sizes);
    free(run.shape.sizes);
    free(tensors);
    return status;
}
