/* A kernel as a foreign call of XLA. The operands are dense: one array of rows, or one for each input, all of one shape.
   Whoever loads this sets the two functions. */

#include "xla/ffi/api/c_api.h"

void (*qnetc_rows)(size_t, const void *, void *);
void (*qnetc_columns)(size_t, const void *const *, void *);

XLA_FFI_Error *qnetc_handler(XLA_FFI_CallFrame *frame) {
    if (frame->extension_start && frame->extension_start->type == XLA_FFI_Extension_Metadata) { /* only a question */
        XLA_FFI_Metadata *answer = ((XLA_FFI_Metadata_Extension *)frame->extension_start)->metadata;
        answer->api_version =
            (XLA_FFI_Api_Version){XLA_FFI_Api_Version_STRUCT_SIZE, NULL, XLA_FFI_API_MAJOR, XLA_FFI_API_MINOR};
        answer->traits = 0;
        return NULL;
    }
    const XLA_FFI_Buffer *y = frame->rets.rets[0];
    const void *x[INPUTS];
    size_t results = 1;
    for (int64_t k = 0; k < y->rank; k++) results *= (size_t)y->dims[k];
    for (int64_t k = 0; k < frame->args.size; k++) x[k] = ((const XLA_FFI_Buffer *)frame->args.args[k])->data;
    if (frame->args.size == 1) qnetc_rows(results / OUTPUTS, x[0], y->data);
    else qnetc_columns(results / OUTPUTS, x, y->data);
    return NULL;
}
