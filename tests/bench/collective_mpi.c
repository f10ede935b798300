// collective_mpi CALL WORDS STEPS: what collective.cpp times, with buffers that are allocated once.
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static int rank;
static int count;

static void call(const char* name, double* out, double* in, int words) {
  const int part = words / count;
  if (strcmp(name, "all_reduce") == 0) {
    MPI_Allreduce(out, in, words, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
  } else if (strcmp(name, "in_place") == 0) {
    MPI_Allreduce(MPI_IN_PLACE, out, words, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
  } else if (strcmp(name, "broadcast") == 0) {
    MPI_Bcast(out, words, MPI_DOUBLE, 0, MPI_COMM_WORLD);
  } else if (strcmp(name, "all_gather") == 0) {
    MPI_Allgather(out, part, MPI_DOUBLE, in, part, MPI_DOUBLE, MPI_COMM_WORLD);
  } else {
    MPI_Alltoall(out, part / count, MPI_DOUBLE, in, part / count, MPI_DOUBLE, MPI_COMM_WORLD);
  }
}

static int is_right(const char* name, const double* out, const double* in, int words) {
  const double sum = count * (count - 1) / 2.0;
  const int part = words / count;
  if (strcmp(name, "all_reduce") == 0) return in[words - 1] == sum;
  if (strcmp(name, "in_place") == 0) return out[words - 1] == sum;
  if (strcmp(name, "broadcast") == 0) return out[words - 1] == 0;
  return in[(strcmp(name, "all_gather") == 0 ? part : part / count) * count - 1] == count - 1;
}

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &count);
  const int words = atoi(argv[2]);
  const long steps = atol(argv[3]);
  double* out = malloc(words * sizeof *out);
  double* in = malloc(words * sizeof *in);
  for (int word = 0; word < words; ++word) out[word] = rank;
  for (long step = 0; step <= steps / 5; ++step) call(argv[1], out, in, words);
  MPI_Barrier(MPI_COMM_WORLD);
  const double start = MPI_Wtime();
  for (long step = 0; step < steps; ++step) call(argv[1], out, in, words);
  MPI_Barrier(MPI_COMM_WORLD);
  const double seconds = (MPI_Wtime() - start) / steps;
  for (int word = 0; word < words; ++word) out[word] = rank;
  call(argv[1], out, in, words);
  if (!is_right(argv[1], out, in, words)) MPI_Abort(MPI_COMM_WORLD, 1);
  if (rank == 0) printf("%g\n", seconds);
  return MPI_Finalize();
}
