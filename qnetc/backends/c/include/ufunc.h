/* The inner loop of every kernel's NumPy ufunc. NumPy broadcasts, and hands over one run of points with a step in bytes
   for each array. Arrays that do not lie as the kernel wants them pass through a buffer. */

#include <fenv.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#define MOST_OPERANDS 64
#define BUFFER_BYTES 16384
#define WARNED_OF (FE_DIVBYZERO | FE_INVALID | FE_OVERFLOW | FE_UNDERFLOW)

/* ufunc.py has the same fields. */
typedef struct {
    void (*rows)(size_t, const void *, void *);
    void (*columns)(size_t, const void *const *, void *);
    intptr_t inputs, outputs;
    intptr_t first, taken;     /* the outputs that the ufunc gives */
    intptr_t size, given_size; /* of the kernel's numbers, and of those that it is given */
    intptr_t result_size;
    intptr_t is_prepared;
    void *prepare; /* a Python function that sets `rows` and `columns` */
    int (*take_gil)(void);
    void (*release_gil)(int);
    void *(*pending_error)(void);
    void *(*call)(void *);
    void (*drop)(void *);
} Loop;

/* If the build fails, its exception stays pending, and NumPy raises it. */
static int prepared(Loop *loop) {
    if (__atomic_load_n(&loop->is_prepared, __ATOMIC_ACQUIRE)) return 1;
    const int state = loop->take_gil();
    void *result = loop->pending_error() ? NULL : loop->call(loop->prepare);
    if (result) {
        loop->drop(result);
        __atomic_store_n(&loop->is_prepared, 1, __ATOMIC_RELEASE);
    }
    loop->release_gil(state);
    return result != NULL;
}

#define COPY(To, From) \
    for (intptr_t i = 0; i < n; i++) { \
        From given; \
        memcpy(&given, from + i * step, sizeof given); \
        memcpy(to + i * to_step, &(To){(To)given}, sizeof(To)); \
    }

static inline void copy(intptr_t n, char *to, intptr_t to_step, intptr_t to_size, const char *from, intptr_t step,
                        intptr_t size) {
    if (to_size < size) COPY(float, double)
    else if (size == 8) COPY(uint64_t, uint64_t)
    else if (size == 4) COPY(uint32_t, uint32_t)
    else if (size == 2) COPY(uint16_t, uint16_t)
    else COPY(uint8_t, uint8_t)
}

/* Whether `count` arrays are the columns of one matrix whose rows follow each other. */
static inline int are_rows(char *const *arrays, const intptr_t *steps, intptr_t count, intptr_t size) {
    for (intptr_t k = 0; k < count; k++)
        if (arrays[k] != arrays[0] + k * size || steps[k] != count * size) return 0;
    return 1;
}

static void evaluate(const Loop *loop, intptr_t n, char *const *x, const intptr_t *steps) {
    const intptr_t inputs = loop->inputs, outputs = loop->outputs, size = loop->size, y_size = loop->result_size;
    char *const *y = x + inputs;
    const intptr_t *y_steps = steps + inputs;
    const int reads_rows = loop->given_size == size && are_rows(x, steps, inputs, size);
    const int overwrites_rows = reads_rows && inputs > 1 && x[0] == y[0];
    const int writes_rows = loop->taken == outputs && are_rows(y, y_steps, outputs, y_size) && !overwrites_rows;
    double buffer[BUFFER_BYTES / sizeof(double)] __attribute__((aligned(64)));
    const void *columns[MOST_OPERANDS];
    const intptr_t widest = size > y_size ? size : y_size;
    intptr_t most = n, buffered = writes_rows ? 0 : outputs;
    for (intptr_t k = 0; k < inputs && !reads_rows; k++) buffered += steps[k] != size || loop->given_size != size;
    if (buffered) most = BUFFER_BYTES / (buffered * widest);
    if (buffered && most > 64) most -= most % 64;
    /* In `reduce` and `accumulate`, each point reads the result of the one before. */
    if (inputs == 2 && (y_steps[0] == 0 || y[0] == x[0] + steps[0])) most = 1;
    for (intptr_t start = 0; start < n; start += most) {
        const intptr_t count = n - start < most ? n - start : most;
        char *free = (char *)buffer;
        for (intptr_t k = 0; k < inputs; k++) {
            columns[k] = x[k] + start * steps[k];
            if (reads_rows || (steps[k] == size && loop->given_size == size)) continue;
            if (steps[k] || !start || most == 1) copy(count, free, size, size, columns[k], steps[k], loop->given_size);
            columns[k] = free;
            free += most * widest;
        }
        char *results = writes_rows ? y[0] + start * y_steps[0] : free;
        if (reads_rows || inputs == 1) loop->rows((size_t)count, columns[0], results);
        else loop->columns((size_t)count, columns, results);
        for (intptr_t k = 0; k < loop->taken && !writes_rows; k++)
            copy(count, y[k] + start * y_steps[k], y_steps[k], y_size, results + (loop->first + k) * y_size,
                 outputs * y_size, y_size);
    }
}

/* A kernel computes both sides of a selection, so the flags that it raises say nothing, and NumPy must not warn. */
void qnetc_loop(char **arrays, const intptr_t *sizes, const intptr_t *steps, Loop *loop) {
    const int before = fetestexcept(WARNED_OF);
    if (sizes[0] && prepared(loop)) evaluate(loop, sizes[0], arrays, steps);
    const int raised = fetestexcept(WARNED_OF) & ~before;
    if (raised) feclearexcept(raised);
}
