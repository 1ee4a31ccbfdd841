/* Two kernels that count their own FLOPs and bytes, so that no PMU is needed to place them.
 *   cc -O3 -march=native roofline.c -lpmcapi
 *   pmc_avail --roofline
 *   PMC_EVENTS=app::flops,app::bytes PMC_OUTPUT=run.json ./a.out && pmc_report --roofline run.json
 */
#include <pmcapi.h>
#include <stdio.h>
#include <stdlib.h>

enum { ARRAY_LENGTH = 1 << 24, TRIAD_COUNT = 10, ORDER = 1024, BLOCK = 128, ROWS = 4, COLUMNS = 8 };

static pmc_counter *flops, *bytes;

/* STREAM's triad. A store that misses the caches also loads its line, so four arrays are moved. */
static void run_triad(double *restrict a, const double *restrict b, const double *restrict c)
{
    pmc_region_begin("triad");
    for (size_t i = 0; i < ARRAY_LENGTH; i++)
        a[i] = b[i] + 3 * c[i];
    pmc_counter_add(flops, 2UL * ARRAY_LENGTH);
    pmc_counter_add(bytes, 4 * sizeof *a * ARRAY_LENGTH);
    pmc_region_end("triad");
}

/* Adds the product of ROWS rows of a block of b and COLUMNS columns of a block of c to a. */
static void multiply_tile(double *restrict a, const double *restrict b, const double *restrict c)
{
    double sums[ROWS][COLUMNS] = {{0}};

    for (size_t k = 0; k < BLOCK; k++)
        for (size_t i = 0; i < ROWS; i++)
            for (size_t j = 0; j < COLUMNS; j++)
                sums[i][j] += b[i * ORDER + k] * c[k * COLUMNS + j];
    for (size_t i = 0; i < ROWS; i++)
        for (size_t j = 0; j < COLUMNS; j++)
            a[i * ORDER + j] += sums[i][j];
}

/* Loads one block of each matrix from memory, and stores that of a. */
static void multiply_block(double *a, const double *b, const double *c)
{
    double columns[BLOCK * COLUMNS];

    for (size_t j = 0; j < BLOCK; j += COLUMNS) {
        for (size_t k = 0; k < (size_t)BLOCK * COLUMNS; k++)
            columns[k] = c[k / COLUMNS * ORDER + j + k % COLUMNS];
        for (size_t i = 0; i < BLOCK; i += ROWS)
            multiply_tile(a + i * ORDER + j, b + i * ORDER, columns);
    }
    pmc_counter_add(flops, 2UL * BLOCK * BLOCK * BLOCK);
    pmc_counter_add(bytes, 4 * sizeof *a * BLOCK * BLOCK);
}

static void multiply_matrices(double *a, const double *b, const double *c)
{
    pmc_region_begin("matrix product");
    for (size_t i = 0; i < ORDER; i += BLOCK)
        for (size_t k = 0; k < ORDER; k += BLOCK)
            for (size_t j = 0; j < ORDER; j += BLOCK)
                multiply_block(a + i * ORDER + j, b + i * ORDER + k, c + k * ORDER + j);
    pmc_region_end("matrix product");
}

int main(void)
{
    if (pmc_counter_create(&flops, "flops", NULL) || pmc_counter_create(&bytes, "bytes", NULL)) {
        fprintf(stderr, "%s\n", pmc_last_error());
        return EXIT_FAILURE;
    }

    double *a = malloc(3 * sizeof *a * ARRAY_LENGTH);
    if (!a)
        return EXIT_FAILURE;
    double *b = a + ARRAY_LENGTH, *c = b + ARRAY_LENGTH;
    for (size_t i = 0; i < ARRAY_LENGTH; i++)
        a[i] = b[i] = c[i] = 1;

    for (int i = 0; i < TRIAD_COUNT; i++)
        run_triad(a, b, c);
    multiply_matrices(a, b, c);
    printf("a[0] is %g\n", a[0]);
    free(a);
    return EXIT_SUCCESS;
}
