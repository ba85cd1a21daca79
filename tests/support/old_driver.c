/* Stands in for the libcuda.so.1 of a driver that is too old. */
int cuDriverGetVersion(int *version);

int cuDriverGetVersion(int *version) {
    *version = 11040;
    return 0;
}
