// superstep_mpi WORDS STEPS fresh|reused: a superstep as MPI_Alltoall of the counts, then MPI_Alltoallv, for two ranks.
#include <mpi.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  const int words = atoi(argv[1]);
  const long steps = atol(argv[2]);
  const int fresh = strcmp(argv[3], "fresh") == 0;
  int rank = 0;
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  uint64_t* out = NULL;
  uint64_t* in = NULL;
  double start = 0;
  for (long step = -steps / 5; step < steps; ++step) {
    if (step == 0) start = MPI_Wtime();
    if (fresh || out == NULL) {
      free(out);
      free(in);
      out = malloc(words * sizeof *out);
      in = malloc(words * sizeof *in);
    }
    for (int word = 0; word < words; ++word) out[word] = (uint64_t)step;
    const int offsets[2] = {0, 0};
    int sent[2] = {0, 0};
    int received[2];
    sent[1 - rank] = words;
    MPI_Alltoall(sent, 1, MPI_INT, received, 1, MPI_INT, MPI_COMM_WORLD);
    MPI_Alltoallv(out, sent, offsets, MPI_UINT64_T, in, received, offsets, MPI_UINT64_T, MPI_COMM_WORLD);
    uint64_t sum = 0;
    for (int word = 0; word < words; ++word) sum += in[word];
    if (sum != (uint64_t)step * words) MPI_Abort(MPI_COMM_WORLD, 1);
  }
  if (rank == 0) printf("%g\n", (MPI_Wtime() - start) / steps);
  return MPI_Finalize();
}
