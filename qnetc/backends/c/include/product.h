/* A product that stays rounded, whatever the compiler would like to fuse. */
PRIMITIVE @real @product(@real a, @real b) {
#ifdef __CUDA_ARCH__
    return ON_DEVICE(mul)(a, b);
#else
    @real product = @mul(a, b);
    KEEP_ROUNDED(product);
    return product;
#endif
}
