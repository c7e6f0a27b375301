/* A wide number and its two words, in C, OpenCL C and CUDA. */

MR_FUNCTION long long_of_words(int low, int high) {
    return (long)((unsigned long)(unsigned)high << 32 | (unsigned)low);
}

MR_FUNCTION int low_of_long(long x) {
    return (int)x;
}

MR_FUNCTION int high_of_long(long x) {
    return (int)(x >> 32);
}

#ifdef WITH_DOUBLES

MR_FUNCTION double double_of_words(int low, int high) {
    return as_double(long_of_words(low, high));
}

MR_FUNCTION int low_of_double(double x) {
    return low_of_long(as_long(x));
}

MR_FUNCTION int high_of_double(double x) {
    return high_of_long(as_long(x));
}

#endif
