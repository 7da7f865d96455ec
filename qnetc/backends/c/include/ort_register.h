/* How the operators become known to onnxruntime. `operators` ends with one that has no name. */

#include <stdio.h>

#define OWN(base) ((const Operator *)(base))
#define UNUSED __attribute__((unused))

static const char *name_of(const OrtCustomOp *op) { return OWN(op)->name; }
static const char *provider_of(const OrtCustomOp *op) {
    return OWN(op)->on_gpu ? "CUDAExecutionProvider" : "CPUExecutionProvider";
}
static int type_of(const OrtCustomOp *op, UNUSED size_t k) { return OWN(op)->type; }
static int result_type_of(const OrtCustomOp *op, UNUSED size_t k) { return OWN(op)->result_type; }
static size_t inputs_of(const OrtCustomOp *op) { return OWN(op)->inputs; }
static size_t outputs_of(const OrtCustomOp *op) { return OWN(op)->outputs; }
static int ordinary(UNUSED const OrtCustomOp *op, UNUSED size_t k) { return 0; } /* required, in the usual memory */
static int one(UNUSED const OrtCustomOp *op) { return 1; }
static int no_end(UNUSED const OrtCustomOp *op) { return INT32_MAX; }
static size_t no_pairs(UNUSED int **inputs, UNUSED int **outputs) { return 0; }
static void release_pairs(UNUSED int *inputs, UNUSED int *outputs) {}
static void destroy(UNUSED void *kernel) {}

static OrtStatus *create(const OrtCustomOp *op, UNUSED const OrtApi *api, UNUSED const void *info, void **kernel) {
    *kernel = (void *)op;
    return NULL;
}

static const OrtCustomOp CALLBACKS = {
    .version = ORT_VERSION,
    .GetName = name_of, .GetExecutionProviderType = provider_of,
    .GetInputType = type_of, .GetInputTypeCount = inputs_of,
    .GetOutputType = result_type_of, .GetOutputTypeCount = outputs_of,
    .GetInputCharacteristic = ordinary, .GetOutputCharacteristic = ordinary, .GetInputMemoryType = ordinary,
    .GetVariadicInputMinArity = one, .GetVariadicInputHomogeneity = one,
    .GetVariadicOutputMinArity = one, .GetVariadicOutputHomogeneity = one,
    .CreateKernelV2 = create, .KernelComputeV2 = compute, .KernelDestroy = destroy,
    .GetStartVersion = one, .GetEndVersion = no_end,
    .GetMayInplace = no_pairs, .ReleaseMayInplace = release_pairs,
    .GetAliasMap = no_pairs, .ReleaseAliasMap = release_pairs,
};

/* Once, before any session can run an operator. */
__attribute__((constructor)) static void on_loading(void) {
    for (Operator *own = operators; own->name; own++) own->base = CALLBACKS;
    choose_kernels();
}

/* onnxruntime refuses a domain that is added twice. So the first library leaves its address in the options, and later
   ones add to it. It must outlive every session, and is never freed. */
static OrtStatus *shared_domain(OrtSessionOptions *options, OrtCustomOpDomain **domain) {
    const char *key = "qnetc.domain";
    char address[32];
    size_t size = sizeof address;
    int is_there;
    TRY(ort->HasSessionConfigEntry(options, key, &is_there));
    if (is_there) {
        TRY(ort->GetSessionConfigEntry(options, key, address, &size));
        *domain = (OrtCustomOpDomain *)(uintptr_t)strtoull(address, NULL, 16);
        return NULL;
    }
    TRY(ort->CreateCustomOpDomain("qnetc", domain));
    TRY(ort->AddCustomOpDomain(options, *domain));
    snprintf(address, sizeof address, "%llx", (unsigned long long)(uintptr_t)*domain);
    return ort->AddSessionConfigEntry(options, key, address);
}

/* Operators of one name and provider are the same, and onnxruntime refuses the second. */
__attribute__((visibility("default"))) OrtStatus *RegisterCustomOps(OrtSessionOptions *options, const OrtApiBase *base) {
    const OrtApi *api = base->GetApi(ORT_VERSION);
    if (!api) return base->GetApi(1)->CreateStatus(ORT_FAIL, "qnetc: this library needs onnxruntime 1.23 or later");
    ort = api;
    for (const Operator *own = operators; own->name; own++) {
        OrtCustomOpDomain *domain;
        char key[128];
        int is_there;
        snprintf(key, sizeof key, "qnetc.operator.%s%s", own->name, own->on_gpu ? ".cuda" : "");
        TRY(ort->HasSessionConfigEntry(options, key, &is_there));
        if (is_there) continue;
        TRY(shared_domain(options, &domain));
        TRY(ort->CustomOpDomain_Add(domain, &own->base));
        TRY(ort->AddSessionConfigEntry(options, key, own->instruction_set));
    }
    return NULL;
}
