// The environment variables that give an execution of an app its role.
#pragma once

#include <array>

namespace bsp::wire {

/// Makes it a peer, and holds the address of its master.
inline constexpr const char* master_variable = "BSP_MASTER";
/// Make it a keeper. The first holds a ticket, and the second names a file with one, or is "-" for stdin.
inline constexpr const char* ticket_variable = "BSP_TICKET";
inline constexpr const char* ticket_file_variable = "BSP_TICKET_FILE";
/// Tells a master that bsp::start has started it, and holds the numbers of two inherited descriptors.
inline constexpr const char* caller_variable = "BSP_CALLER";

/// A keeper takes its index from the first of these that is set. sbatch sets SLURM_PROCID too, so that comes last.
inline constexpr std::array index_variables{"BSP_PEER_INDEX", "OMPI_COMM_WORLD_RANK", "PMI_RANK",
                                            "JOB_COMPLETION_INDEX", "SLURM_PROCID"};

/// Holds the script that gets the app to a host which cannot see it.
inline constexpr const char* fetch_variable = "BSP_FETCH_APP";

}  // namespace bsp::wire
