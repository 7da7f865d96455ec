/* A kernel as a foreign call of XLA. The operands are dense: one array of rows, or one for each input, all of one shape.
   Whoever loads this sets the variables. */

#include "xla/ffi/api/c_api.h"

void (*qnetc_rows)(size_t, const void *, void *);
void (*qnetc_columns)(size_t, const void *const *, void *);

const char *(*qnetc_launch)(void *kernel, void *context, const int64_t *words, void *stream); /* of launcher.h */
void *qnetc_gpu_kernel;
char qnetc_refusal[1024]; /* why there is none */

/* Whether the call only asks for the version, which it then has. */
static int is_answered(XLA_FFI_CallFrame *frame) {
    if (!frame->extension_start || frame->extension_start->type != XLA_FFI_Extension_Metadata) return 0;
    XLA_FFI_Metadata *answer = ((XLA_FFI_Metadata_Extension *)frame->extension_start)->metadata;
    answer->api_version = (XLA_FFI_Api_Version){XLA_FFI_Api_Version_STRUCT_SIZE, NULL, XLA_FFI_API_MAJOR, XLA_FFI_API_MINOR};
    answer->traits = 0;
    return 1;
}

/* Gives the count of points. */
static size_t read_operands(const XLA_FFI_CallFrame *frame, const void **x, char **y) {
    const XLA_FFI_Buffer *result = frame->rets.rets[0];
    size_t results = 1;
    for (int64_t k = 0; k < result->rank; k++) results *= (size_t)result->dims[k];
    for (int64_t k = 0; k < frame->args.size; k++) x[k] = ((const XLA_FFI_Buffer *)frame->args.args[k])->data;
    *y = result->data;
    return results / OUTPUTS;
}

XLA_FFI_Error *qnetc_handler(XLA_FFI_CallFrame *frame) {
    if (is_answered(frame)) return NULL;
    const void *x[INPUTS];
    char *y;
    const size_t points = read_operands(frame, x, &y);
    if (frame->args.size == 1) qnetc_rows(points, x[0], y);
    else qnetc_columns(points, x, y);
    return NULL;
}

XLA_FFI_Error *qnetc_cuda_handler(XLA_FFI_CallFrame *frame) {
    if (is_answered(frame)) return NULL;
    XLA_FFI_Error_Create_Args failure = {XLA_FFI_Error_Create_Args_STRUCT_SIZE, NULL, qnetc_refusal, XLA_FFI_Error_Code_INTERNAL};
    if (!qnetc_gpu_kernel) return frame->api->XLA_FFI_Error_Create(&failure);
    XLA_FFI_Stream_Get_Args asked = {XLA_FFI_Stream_Get_Args_STRUCT_SIZE, NULL, frame->ctx, NULL};
    XLA_FFI_Error *error = frame->api->XLA_FFI_Stream_Get(&asked);
    if (error) return error;
    const void *x[INPUTS];
    char *y;
    int64_t words[3 + 2 * (INPUTS + OUTPUTS)] = {1, BYTES, (int64_t)read_operands(frame, x, &y)}, *next = words + 3;
    for (int64_t k = 0; k < frame->args.size; k++) *next++ = (int64_t)x[k], *next++ = BYTES * INPUTS / frame->args.size;
    for (int64_t k = 0; k < OUTPUTS; k++) *next++ = (int64_t)y + k * BYTES, *next++ = BYTES * OUTPUTS;
    failure.message = qnetc_launch(qnetc_gpu_kernel, NULL, words, asked.stream);
    return failure.message ? frame->api->XLA_FFI_Error_Create(&failure) : NULL;
}
