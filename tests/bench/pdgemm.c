// pdgemm N: ScaLAPACK's product of two N x N matrices that are already in memory, on a grid of 1 x ranks. Prints its
// seconds.
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>

void Cblacs_get(int context, int what, int* value);
void Cblacs_gridinit(int* context, const char* order, int rows, int cols);
int numroc_(const int* size, const int* block, const int* rank, const int* first, const int* ranks);
void descinit_(int* layout, const int* m, const int* n, const int* mb, const int* nb, const int* row, const int* col,
               const int* context, const int* leading, int* status);
void pdgemm_(const char* op_a, const char* op_b, const int* m, const int* n, const int* k, const double* alpha,
             const double* a, const int* ia, const int* ja, const int* layout_a, const double* b, const int* ib,
             const int* jb, const int* layout_b, const double* beta, double* c, const int* ic, const int* jc,
             const int* layout_c);

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  const int n = atoi(argv[1]), block = 256, zero = 0, one = 1;
  int rank, ranks, context, layout[9], status;
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &ranks);
  Cblacs_get(-1, 0, &context);
  Cblacs_gridinit(&context, "Row", 1, ranks);
  descinit_(layout, &n, &n, &block, &block, &zero, &zero, &context, &n, &status);
  const size_t local = (size_t)n * numroc_(&n, &block, &rank, &zero, &ranks);
  double* values = malloc(3 * local * sizeof(double));
  for (size_t index = 0; index < 3 * local; ++index) values[index] = drand48();
  const double alpha = 1, beta = 0;
  MPI_Barrier(MPI_COMM_WORLD);
  const double start = MPI_Wtime();
  pdgemm_("N", "N", &n, &n, &n, &alpha, values, &one, &one, layout, values + local, &one, &one, layout, &beta,
          values + 2 * local, &one, &one, layout);
  MPI_Barrier(MPI_COMM_WORLD);
  if (rank == 0) printf("%g\n", MPI_Wtime() - start);
  return MPI_Finalize();
}
