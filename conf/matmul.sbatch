#!/usr/bin/env bash
# sbatch matmul.sbatch A.npy B.npy C.npy
#
# One task and four GPUs on each node make four peers there. If the time runs out, submit it again: it carries on.
#SBATCH --job-name=matmul
#SBATCH --nodes=2
#SBATCH --gpus-per-node=4
#SBATCH --exclusive
#SBATCH --time=01:00:00
# Without this, Slurm ends the whole job when one node fails, and bsp cannot restart on the others.
#SBATCH --no-kill

exec bsp-submit apps/matmul --launcher slurm -a "$1" -b "$2" -o "$3" --checkpoint-dir "$3.checkpoints" --resume
